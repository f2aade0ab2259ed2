import Cryptography
import ParseCore

/// Why a user is sent a link. The numbers are stored.
package enum MailPurpose: Int, CaseIterable, Sendable {
    case verification = 1
    case passwordReset = 2

    /// How long the link works, unless a setting says otherwise.
    package var lifetime: Duration { self == .verification ? .seconds(7 * 86_400) : .seconds(3600) }
}

/// The tokens in mailed links, as digests. A write must hold the lock on the user's row.
package struct MailTokenStore {
    let connection: any Connection

    package func add(_ token: String, for purpose: MailPurpose, userId: String, expiresAt: Timestamp) throws {
        try connection.execute(
            """
            INSERT INTO mail_token VALUES (\(Self.digest(token)), \(userId), \(purpose.rawValue), \(expiresAt))
            ON CONFLICT DO NOTHING
            """)
    }

    /// The objectId of the user to whom it was sent. Nil if it is unknown, spent or expired.
    package func user(withToken token: String, for purpose: MailPurpose) throws -> String? {
        try connection.text(
            """
            SELECT user_id FROM mail_token
            WHERE digest = \(Self.digest(token)) AND purpose = \(purpose.rawValue) AND expires_at > \(connection.now)
            """)
    }

    package func removeAll(for purpose: MailPurpose, userId: String) throws {
        try connection.execute("DELETE FROM mail_token WHERE user_id = \(userId) AND purpose = \(purpose.rawValue)")
    }

    /// Returns whether there may be more.
    package func removeExpired(limit: Int) throws -> Bool {
        try connection.removeExpiredDigests(from: "mail_token", limit: limit)
    }

    private static func digest(_ token: String) -> [UInt8] { Digest.sha256(Array(token.utf8)) }
}
