import ParseCore

/// A user on one installation.
package struct Login: Hashable, Sendable {
    let userId: String
    /// As `session_token` stores it.
    let installationDigest: [UInt8]

    package init(userId: String, installationId: String) {
        self.userId = userId
        installationDigest = SessionStore.digest(installationId: installationId)
    }

    fileprivate init(row: any Row) {
        userId = row.text("user_id")
        installationDigest = row.bytes("installation")
    }
}

extension AppDataTables {
    /// The users of those of the log-ins that have a session which has not expired.
    package func users(of logins: [Login]) throws -> [Login: ParseObject] {
        let userIds = Array(Set(logins.map(\.userId)))
        let stored = try connection.rows(where: "user_id", isAnyOf: userIds, type: .bytes) { isWanted in
            """
            SELECT user_id, installation FROM session_token WHERE \(isWanted)
            AND installation IS NOT NULL AND (expires_at IS NULL OR expires_at > \(now))
            """
        } decode: { row in
            Login(row: row)
        }
        let live = Dictionary(grouping: Set(logins).intersection(stored), by: \.userId)
        var users: [Login: ParseObject] = [:]
        for user in try objects(.user).find(objectIds: Array(live.keys)) {
            for login in live[user.object.objectId] ?? [] { users[login] = user.object }
        }
        return users
    }
}
