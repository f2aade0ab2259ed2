import ParseCore
import Runtime

extension Upstream {
    /// The cached result of looking up a session token at the upstream.
    struct Session: Sendable {
        let answer: Result<Caller, ParseError>
        let expiresAt: ContinuousClock.Instant
    }

    /// Parse Server caches a session for just as long.
    private static let sessionLifetime = Duration.seconds(5)
    private static let sessionTimeoutSeconds = 5

    /// Failures are remembered too, or each item of a batch would wait for an upstream that hangs.
    func caller(withToken token: String, of request: ParseRequest) async -> Result<Caller, ParseError> {
        // The token becomes a key of the cache, and one that comes in a body could be megabytes long.
        guard token.utf8.count <= Limits.identifierBytes else {
            return .failure(
                ParseError(.pastLimit, "The session token is past the limit of \(Limits.identifierBytes) bytes."))
        }
        if let known = sessions[token], known.expiresAt > ContinuousClock.now { return known.answer }
        let answer: Result<Caller, ParseError>
        do {
            answer = .success(try await fetchCaller(request))
        } catch {
            answer = .failure(ParseError(presenting: error))
        }
        sessions.store(Session(answer: answer, expiresAt: ContinuousClock.now + Self.sessionLifetime), for: token)
        return answer
    }

    /// Apps take code 209 as an order to log out, so only the upstream's own 209 becomes one.
    private func fetchCaller(_ request: ParseRequest) async throws -> Caller {
        let (status, json) = try await remote.call(
            "GET", ["users", "me"], as: request, timeoutSeconds: Self.sessionTimeoutSeconds)
        guard json["code"]?.int != ParseError.Code.invalidSession.rawValue else {
            throw ParseError.invalidSession
        }
        do {
            guard status == 200, let user = json.object, let id = user["objectId"]?.string else {
                throw ParseError(.tryLater, "It answered /users/me with the status \(status).")
            }
            return Caller(user: user, roles: try await roles(ofUser: id))
        } catch {
            Log.recurring(.warn, "The upstream did not say who a session's user is. \(error)")
            throw ParseError(.tryLater, "The upstream did not say who the session's user is.")
        }
    }

    /// Returns the names of the user's roles, including those that are inherited through other roles.
    private func roles(ofUser id: String) async throws -> [String] {
        var names: [JSON: String] = [:]
        var constraints: JSONObject? = ["users": JSON(pointerTo: id, in: "_User")]
        while let current = constraints {
            var found: [JSON] = []
            let query = ExternalQuery(className: "_Role", constraints: current)
            try await forEachRow(
                of: query, options: ["keys": "name"], as: nil, timeoutSeconds: Self.sessionTimeoutSeconds
            ) {
                role, _ in
                let pointer = JSON(pointerTo: role["objectId"]?.string ?? "", in: "_Role")
                if names.updateValue(role["name"]?.string ?? "", forKey: pointer) == nil { found.append(pointer) }
            }
            constraints = found.isEmpty ? nil : ["roles": ["$in": .array(found)]]
        }
        return Array(names.values)
    }
}

extension ParseRequest {
    /// Who is calling, as far as that has been asked.
    package var caller: Caller { (try? session?.get()) ?? .anonymous }

    /// Whether the upstream could tell more of the caller than is known so far.
    package var hasUnaskedSession: Bool { session == nil && sessionToken != nil && upstream != nil }

    /// This request, knowing its session's user and roles, or why they cannot be known.
    package func resolvingSession() async -> ParseRequest {
        guard hasUnaskedSession, let token = sessionToken else { return self }
        var request = self
        request.session = await upstream?.caller(withToken: token, of: self)
        return request
    }

    /// Throws `refusal` unless the caller is a master or passes the test. The session is asked for only if it matters.
    package func require(_ isAllowed: (Caller) -> Bool, or refusal: @autoclosure () -> ParseError) throws {
        guard !isMaster, !isAllowed(caller) else { return }
        guard !hasUnaskedSession else { throw NeedsRemoteAnswer() }
        try requireKnownCaller()
        throw refusal()
    }

    /// Throws if the session is dead, or the upstream could not be asked about it.
    package func requireKnownCaller() throws(ParseError) { _ = try session?.get() }

    /// Parse Server ignores a session beside the master key, and knows no API key.
    var sessionToken: String? { isMaster || apiKey != nil ? nil : header("x-parse-session-token") }
}
