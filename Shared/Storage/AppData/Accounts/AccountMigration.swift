extension Migration {
    /// The tables that stand beside the rows of `_User`, `_Session` and `_Role`. They hold objectIds and not keys, so
    /// that an import can store a session before its user.
    static let accounts = Migration(name: "0002_accounts") { sql in
        [
            """
            CREATE TABLE user_key (
                folded \(sql.bytes) NOT NULL, twin \(sql.bytes) NOT NULL, exact \(sql.bytes) NOT NULL,
                user_id \(sql.bytes) NOT NULL, PRIMARY KEY (folded, twin)) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX user_key_by_exact ON user_key (exact, twin)",
            """
            CREATE TABLE user_secret (
                user_id \(sql.bytes) PRIMARY KEY, password_hash \(sql.bytes), password_history \(sql.bytes) NOT NULL,
                password_changed_at BIGINT, failed_logins BIGINT NOT NULL, locked_until BIGINT) \(sql.keyOnlyTable)
            """,
            """
            CREATE TABLE session_token (
                digest \(sql.bytes) PRIMARY KEY, session_id \(sql.bytes) NOT NULL, user_id \(sql.bytes) NOT NULL,
                installation \(sql.bytes), created_at BIGINT NOT NULL, expires_at BIGINT) \(sql.keyOnlyTable)
            """,
            "CREATE UNIQUE INDEX session_token_by_session ON session_token (session_id)",
            "CREATE INDEX session_token_by_user ON session_token (user_id, created_at)",
            "CREATE INDEX session_token_by_expiry ON session_token (expires_at)",
            """
            CREATE TABLE role_name (name \(sql.bytes) PRIMARY KEY, role_id \(sql.bytes) NOT NULL) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX role_name_by_role ON role_name (role_id)",
            """
            CREATE TABLE mail_token (
                digest \(sql.bytes) PRIMARY KEY, user_id \(sql.bytes) NOT NULL, purpose BIGINT NOT NULL,
                expires_at BIGINT NOT NULL) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX mail_token_by_user ON mail_token (user_id)",
            "CREATE INDEX mail_token_by_expiry ON mail_token (expires_at)",
            """
            CREATE TABLE pending_mail (
                user_id \(sql.bytes) NOT NULL, purpose BIGINT NOT NULL, due_at BIGINT NOT NULL,
                attempts BIGINT NOT NULL, PRIMARY KEY (user_id, purpose)) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX pending_mail_by_due ON pending_mail (due_at)",
            """
            CREATE TABLE throttle (
                digest \(sql.bytes) PRIMARY KEY, total BIGINT NOT NULL, expires_at BIGINT NOT NULL) \(sql.keyOnlyTable)
            """,
            "CREATE INDEX throttle_by_expiry ON throttle (expires_at)",
        ]
    }
}
