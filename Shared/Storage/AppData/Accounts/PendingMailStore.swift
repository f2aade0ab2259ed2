import ParseCore

/// A mail that has yet to be sent. It holds no token, since that is made only when the mail goes out.
package struct PendingMail: Sendable {
    package let userId: String
    package let purpose: MailPurpose
    let dueAt: Timestamp
    /// How often its sending has been begun.
    package let attempts: Int
}

/// The mail that is waiting. A user has at most one for each purpose.
package struct PendingMailStore {
    let connection: any Connection

    package func add(_ purpose: MailPurpose, userId: String) throws {
        try connection.execute(
            """
            INSERT INTO pending_mail VALUES (\(userId), \(purpose.rawValue), \(connection.now), 0)
            ON CONFLICT (user_id, purpose) DO UPDATE SET due_at = excluded.due_at, attempts = 0
            """)
    }

    package func due(limit: Int) throws -> [PendingMail] {
        let sql: SQL = "SELECT * FROM pending_mail WHERE due_at <= \(connection.now) ORDER BY due_at LIMIT \(limit)"
        let rows = try connection.rows(sql) { row in
            MailPurpose(rawValue: row.int("purpose")).map {
                PendingMail(
                    userId: row.text("user_id"), purpose: $0, dueAt: row.time("due_at"), attempts: row.int("attempts"))
            }
        }
        return rows.compactMap(\.self)
    }

    /// Counts an attempt, and keeps other processes from the mail for `duration`. Nil if another has come first.
    package func lease(_ mail: PendingMail, for duration: Duration) throws -> PendingMail? {
        let leased = PendingMail(
            userId: mail.userId, purpose: mail.purpose, dueAt: connection.now + duration, attempts: mail.attempts + 1)
        let changed = try connection.changes(
            "UPDATE pending_mail SET due_at = \(leased.dueAt), attempts = \(leased.attempts) WHERE \(Self.row(mail))")
        return changed == 1 ? leased : nil
    }

    package func retry(_ mail: PendingMail, after delay: Duration) throws {
        try connection.execute("UPDATE pending_mail SET due_at = \(connection.now + delay) WHERE \(Self.row(mail))")
    }

    package func remove(_ mail: PendingMail) throws {
        try connection.execute("DELETE FROM pending_mail WHERE \(Self.row(mail))")
    }

    func removeAll(ofUser userId: String) throws {
        try connection.execute("DELETE FROM pending_mail WHERE user_id = \(userId)")
    }

    /// It matches nothing once the mail has been asked for again, or leased by another process.
    private static func row(_ mail: PendingMail) -> SQL {
        "user_id = \(mail.userId) AND purpose = \(mail.purpose.rawValue) AND due_at = \(mail.dueAt)"
    }
}
