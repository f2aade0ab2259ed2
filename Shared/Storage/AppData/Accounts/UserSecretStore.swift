import ParseCore

/// What is known of a user's password. None of it is ever served.
package struct UserSecrets: Equatable, Sendable {
    /// A bcrypt hash; nil for a user who has no password.
    package var passwordHash: String?
    /// The hashes of earlier passwords, oldest first.
    package var passwordHistory: [String] = []
    package var passwordChangedAt: Timestamp?
    /// Wrong passwords in a row. They are counted only for `accountLockout`.
    package var failedLogins = 0
    package var lockedUntil: Timestamp?

    package init() {}
}

/// Users' secrets. A write must hold the lock on the user's row.
package struct UserSecretStore {
    let connection: any Connection

    package func find(userId: String) throws -> UserSecrets { try find(userIds: [userId])[userId] ?? UserSecrets() }

    /// By objectId. A user without secrets is left out.
    package func find(userIds: [String]) throws -> [String: UserSecrets] {
        let found = try connection.rows(where: "user_id", isAnyOf: userIds, type: .bytes) {
            "SELECT * FROM user_secret WHERE \($0)"
        } decode: { row -> (String, UserSecrets) in
            var secrets = UserSecrets()
            secrets.passwordHash = row.optionalText("password_hash")
            secrets.passwordHistory = try row.json("password_history").array?.compactMap(\.string) ?? []
            secrets.passwordChangedAt = row.optionalTime("password_changed_at")
            secrets.failedLogins = row.int("failed_logins")
            secrets.lockedUntil = row.optionalTime("locked_until")
            return (row.text("user_id"), secrets)
        }
        return Dictionary(found) { first, _ in first }
    }

    package func save(_ secrets: UserSecrets, for userId: String) throws {
        let history = JSON.array(secrets.passwordHistory.map(JSON.string))
        try connection.execute(
            """
            INSERT INTO user_secret VALUES (
                \(userId), \(secrets.passwordHash), \(history), \(secrets.passwordChangedAt), \(secrets.failedLogins),
                \(secrets.lockedUntil))
            ON CONFLICT (user_id) DO UPDATE SET password_hash = excluded.password_hash,
                password_history = excluded.password_history, password_changed_at = excluded.password_changed_at,
                failed_logins = excluded.failed_logins, locked_until = excluded.locked_until
            """)
    }

    func delete(userId: String) throws { try connection.execute("DELETE FROM user_secret WHERE user_id = \(userId)") }
}
