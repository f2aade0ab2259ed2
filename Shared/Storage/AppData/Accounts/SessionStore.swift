import Cryptography
import ParseCore

/// The sessions' tokens, as digests. Each has a copy of what its row of `_Session` says of the user and the expiry, so
/// that a request's look-up need not read that row.
package struct SessionStore {
    /// It is built only once. Its last value is the token's digest.
    private static let callerQuery: SQL = """
        SELECT session_id, user_id, expires_at, object.created_at, updated_at, body, (
            SELECT 1 FROM relation WHERE \(RoleStore.membership(of: .user)) AND member = user_id LIMIT 1)
        FROM session_token JOIN object ON object.class = \(ParseClass.user.name) AND object_id = user_id
        WHERE digest = \(SQLValue.null)
        """

    let tables: AppDataTables

    private var connection: any Connection { tables.connection }

    /// Returns nil if the token is unknown or has expired, or if its user is gone.
    ///
    /// Every request of a user runs this, so it is one statement unless the user has roles.
    package func caller(withToken token: String) throws -> Caller? {
        var sql = Self.callerQuery
        sql.values[sql.values.count - 1] = .bytes(Self.digest(token))
        let found = try connection.row(sql) { row in
            (
                session: Caller.Session(
                    id: row.text(at: 0), token: token,
                    expiresAt: row.isNull(at: 2) ? nil : Timestamp(milliseconds: row.int64(at: 2))),
                user: UnparsedUser(
                    objectId: row.text(at: 1), createdAt: Timestamp(milliseconds: row.int64(at: 3)),
                    updatedAt: Timestamp(milliseconds: row.int64(at: 4)), body: row.bytes(at: 5)),
                hasRoles: !row.isNull(at: 6)
            )
        }
        guard let (session, user, hasRoles) = found else { return nil }
        if let expiresAt = session.expiresAt, expiresAt <= connection.now { return nil }
        let roles = hasRoles ? try tables.roles.names(ofUser: user.objectId) : []
        return Caller(userId: user.objectId, roles: roles, session: session) {
            user.json?.merging(["sessionToken": .string(token)])
        }
    }

    /// Makes the token open a session whose row has been stored. A disabled user's session is ended instead.
    package func setToken(_ token: String, of session: ParseObject) throws {
        try setTokenDigest(Self.digest(token), of: session)
    }

    /// The same, for a token of which only the SHA-256 is known.
    package func setTokenDigest(_ digest: [UInt8], of session: ParseObject) throws {
        if try tables.objects(.user).find(objectId: Self.userId(of: session))?.object.isDisabledUser == true {
            return try end([session.objectId])
        }
        if let holder = try id(withDigest: digest), holder != session.objectId {
            throw ParseError(.conflict, "Another session has the same token.")
        }
        try connection.execute("UPDATE session_token SET digest = \(digest) WHERE session_id = \(session.objectId)")
    }

    /// The SHA-256 of each session's token, by objectId. A session without a token is left out.
    package func tokenDigests(ofSessions sessionIds: [String]) throws -> [String: [UInt8]] {
        let found = try connection.rows(where: "session_id", isAnyOf: sessionIds, type: .bytes) {
            "SELECT session_id, digest FROM session_token WHERE \($0) AND length(digest) = 32"
        } decode: { row in
            (row.text(at: 0), row.bytes(at: 1))
        }
        return Dictionary(found) { first, _ in first }
    }

    /// The objectId of the token's session, even if that has expired.
    package func id(withToken token: String) throws -> String? { try id(withDigest: Self.digest(token)) }

    /// The objectIds of a user's sessions.
    package func ids(ofUser userId: String) throws -> [String] { try ids(where: "user_id = \(userId)") }

    package func endAll(ofUser userId: String) throws { try end(try ids(ofUser: userId)) }

    package func end(ofUser userId: String, installationId: String) throws {
        try end(try ids(where: "user_id = \(userId) AND installation = \(Self.digest(installationId: installationId))"))
    }

    /// Ends some of the sessions that are older than the user's newest `kept`.
    package func endOldest(ofUser userId: String, keeping kept: Int) throws {
        try end(try ids(where: "user_id = \(userId) ORDER BY created_at DESC LIMIT 10 OFFSET \(kept)"))
    }

    /// Returns whether there may be more.
    package func removeExpired(limit: Int) throws -> Bool {
        let expired = try ids(where: "expires_at <= \(connection.now) ORDER BY expires_at LIMIT \(limit)")
        try end(expired)
        return expired.count == limit
    }

    /// - Parameter session: Nil if the row has been deleted.
    func rowChanged(_ sessionId: String, isNew: Bool, to session: ParseObject?) throws {
        guard let session else {
            return try connection.execute("DELETE FROM session_token WHERE session_id = \(sessionId)")
        }
        let userId = Self.userId(of: session)
        let installation = session.text("installationId").map(Self.digest(installationId:))
        let expiresAt = session.fields["expiresAt"]?.date
        guard isNew else {
            return try connection.execute(
                """
                UPDATE session_token SET user_id = \(userId), installation = \(installation), expires_at = \(expiresAt)
                WHERE session_id = \(sessionId)
                """)
        }
        // Until `setToken`, it has a key that is too long to be the digest of any token.
        let placeholder = Self.digest(sessionId) + [0]
        try connection.execute(
            """
            INSERT INTO session_token VALUES (
                \(placeholder), \(sessionId), \(userId), \(installation), \(session.createdAt), \(expiresAt))
            """)
    }

    private func id(withDigest digest: [UInt8]) throws -> String? {
        try connection.text("SELECT session_id FROM session_token WHERE digest = \(digest)")
    }

    private func ids(where condition: SQL) throws -> [String] {
        try connection.rows("SELECT session_id FROM session_token WHERE \(condition)") { $0.text(at: 0) }
    }

    private func end(_ sessionIds: [String]) throws {
        guard !sessionIds.isEmpty else { return }
        try tables.schemas.lock(.session)
        let rows = tables.objects(.session)
        for id in sessionIds.sorted() {
            if let stored = try rows.findForUpdate(objectId: id) { try rows.delete(stored) }
        }
    }

    private static func userId(of session: ParseObject) -> String { session.fields["user"]?.pointer?.objectId ?? "" }

    /// The registry of installations keeps their ids in lower case.
    static func digest(installationId: String) -> [UInt8] { digest(installationId.lowercased()) }

    /// A token is random and long, so a fast hash without a salt is enough.
    private static func digest(_ text: String) -> [UInt8] { Digest.sha256(Array(text.utf8)) }
}

/// A row of `_User` as it was read. Few requests need its fields, so it is parsed only when one does.
private struct UnparsedUser: Sendable {
    let objectId: String
    let createdAt: Timestamp
    let updatedAt: Timestamp
    let body: [UInt8]

    var json: JSONObject? {
        let fields = (try? JSON(parsing: body))?.object ?? [:]
        return ParseObject(objectId: objectId, createdAt: createdAt, updatedAt: updatedAt, fields: fields).json.object
    }
}
