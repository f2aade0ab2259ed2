import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// `/login`, `/verifyPassword`, `/loginAs` and `/logout`.
struct LoginRoutes {
    private static let credentials: [AcceptedKey] = ["username", "email", "password"]

    let accounts: Accounts

    var routes: [Route] {
        let withPassword = ["GET", "POST"].flatMap { method in
            [
                Route(method, "login", .anyone, allowsReadOnlyKey: false, respond: logIn)
                    .taking(parameters: Self.credentials + ["authData"]).ignoringSession,
                Route(method, "verifyPassword", .anyone, allowsReadOnlyKey: false, respond: verifyPassword)
                    .taking(parameters: Self.credentials + ["ignoreEmailVerification"]),
            ]
        }
        return withPassword + [
            Route("POST", "loginAs", .masterOfClass, respond: logInAs).taking(parameters: ["userId"]),
            Route("POST", "logout", .anyone, respond: logOut),
        ]
    }

    private func logIn(_ request: ParseRequest) async throws -> Response {
        guard try AuthData(request.parameters["authData"]).linked.isEmpty else {
            throw ParseError(.unusableAuthData, "/login takes no authData. Link an identity with PUT /users/:id.")
        }
        let checked = try await PasswordCheck(request, accounts: accounts).run()
        try requireVerifiedEmail(of: checked.user)
        let triggers = try await accounts.storage.read { try LoginTriggers(in: $0) }
        try await triggers.beforeLogin(of: checked.user, for: request)
        let reply = try await accounts.storage.write { tables in
            let user = try Self.enabledUser(checked.user.objectId, in: tables)
            // A new password ends all sessions, so one that was set meanwhile must not be outlived by this session.
            guard try tables.secrets.find(userId: user.objectId).passwordHash == checked.passwordHash else {
                throw ParseError.loginFailed
            }
            return try NewSession(.logIn(provider: "password"), for: request, accounts: accounts).logIn(
                user, in: tables)
        }
        await triggers.afterLogin(of: reply, for: request)
        return Response(.object(reply))
    }

    private func verifyPassword(_ request: ParseRequest) async throws -> Response {
        let user = try await PasswordCheck(request, accounts: accounts).run().user
        if !request.isMaster || request.parameters["ignoreEmailVerification"] != true {
            try requireVerifiedEmail(of: user)
        }
        return Response(.object(try await accounts.storage.read { try $0.ownView(of: user, for: request) }))
    }

    private func logInAs(_ request: ParseRequest) async throws -> Response {
        guard let userId = request.text("userId") else {
            throw ParseError(.missingField, "loginAs needs userId, a string.")
        }
        let reply = try await accounts.storage.write { tables in
            let user = try Self.enabledUser(userId, in: tables, or: .notFound)
            return try NewSession(.logIn(provider: "masterkey"), for: request, accounts: accounts).logIn(
                user, in: tables)
        }
        return Response(.object(reply))
    }

    /// It goes by the token and not by the caller, so that a backend which also sends a master key ends the session.
    private func logOut(_ request: ParseRequest) async throws -> Response {
        guard let token = request.header("x-parse-session-token") else { return Response([:]) }
        let ended = try await accounts.storage.write(for: request) { tables -> (JSON, ClassTriggers)? in
            try tables.schemas.prefetch(.session)
            let sessions = tables.objects(.session)
            guard let sessionId = try tables.appData.sessions.id(withToken: token),
                let stored = try sessions.findForUpdate(objectId: sessionId)
            else { return nil }
            try sessions.delete(stored)
            return (stored.object.json, try ClassTriggers(on: TriggerClass(.session), in: tables))
        }
        if let (session, triggers) = ended { _ = try? await triggers.call(.afterLogout, object: session, for: request) }
        return Response([:])
    }

    private func requireVerifiedEmail(of user: ParseObject) throws(ParseError) {
        if accounts.awaitsVerification(user) { throw ParseError(.emailUnverified, "User email is not verified.") }
    }

    private static func enabledUser(_ userId: String, in tables: AppDataTables, or refusal: ParseError = .loginFailed)
        throws -> ParseObject
    {
        guard let user = try tables.lockedUser(userId)?.object, !user.isDisabledUser else { throw refusal }
        return user
    }
}
