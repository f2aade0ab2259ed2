import ParseCore
import Storage

/// Finds the caller in the database of app data. Nothing is cached, so a session that has ended, or a role that has
/// been taken away, is gone for the next request in every process.
extension ParseRequest {
    /// Whether `authenticated` has anything to look up.
    var needsAuthentication: Bool { server.classStorages != nil && session == nil && sessionToken != nil }

    /// This request, knowing its session's user and roles. Throws code 209 if its token opens no session.
    package func authenticated() async throws -> ParseRequest {
        guard needsAuthentication, let storage = server.classStorages?.appData else { return self }
        return try await storage.read(authenticated(in:))
    }

    /// The same, in a transaction that is under way. That saves one of its own, which is a fifth of the cost of a get.
    package func authenticated(in tables: any ObjectTables) throws -> ParseRequest {
        guard needsAuthentication, let token = sessionToken else { return self }
        guard token.utf8.count <= Limits.identifierBytes,
            let caller = try tables.appData.sessions.caller(withToken: token)
        else { throw ParseError.invalidSession }
        return madeBy(caller)
    }

    /// This request, as if it had come with that caller's session.
    package func madeBy(_ caller: Caller) -> ParseRequest {
        var request = self
        request.session = .success(caller)
        return request
    }
}
