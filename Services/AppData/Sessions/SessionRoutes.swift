import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// `/sessions`, which is the same as `/classes/_Session`.
///
/// Tokens are stored hashed, so a row shows its `sessionToken` only if the request itself has given that token.
struct SessionRoutes {
    let accounts: Accounts

    private var storage: AppDataStorage { accounts.storage }
    private var writer: ClassWriter { ClassWriter(parseClass: .session, storage: storage) }

    var routes: [Route] {
        let ofClass: [Route] = .ofClass(.session, alsoAt: "sessions") { path in
            [
                Route("POST", path, .anyone, in: storage, mutation: save).takingFields.refusingIdempotencyKey,
                Route("PUT", "\(path)/:id", .anyone, in: storage, mutation: save).takingFields,
                Route("DELETE", "\(path)/:id", .anyone, in: storage) { writer.deletion(for: $0) },
                Route("GET", "\(path)/:id", .anyone) { try await reader(showing: $0.caller.session, for: $0).get($0) }
                    .taking(parameters: .ofGet + ["includeAll"]),
                Route("GET", path, .anyone, respond: find).taking(parameters: .ofFind),
            ] + (path == "sessions" ? [Route("GET", "sessions/me", .anyone, respond: current)] : [])
        }
        return ofClass + [Route("POST", "upgradeToRevocableSession", .anyone, respond: upgrade)]
    }

    private func save(_ request: ParseRequest) throws -> any Mutation {
        writer.save(try SessionSaveRules(request, accounts: accounts), for: request)
    }

    /// A condition on `sessionToken` becomes one on `objectId`.
    private func find(_ request: ParseRequest) async throws -> Response {
        var parameters = request.parameters
        var constraints = try Where.object(from: parameters["where"]?.nonNull ?? [:], limits: request.limits)
        guard let condition = constraints.removeValue(forKey: "sessionToken") else {
            return try await reader(showing: request.caller.session, for: request).find(request)
        }
        guard let token = condition.string ?? (condition.object?.count == 1 ? condition["$eq"]?.string : nil) else {
            throw ParseError(.invalidQuery, "Tokens are stored hashed, so sessionToken can only equal one string.")
        }
        let sessionId = try await storage.read { try $0.sessions.id(withToken: token) }
        let hasToken: JSON = ["objectId": ["$in": .array(sessionId.map { [.string($0)] } ?? [])]]
        parameters["where"] = constraints.isEmpty ? hasToken : ["$and": [hasToken, .object(constraints)]]
        let session = sessionId.map { Caller.Session(id: $0, token: token, expiresAt: nil) }
        return try await reader(showing: session, for: request).find(request, parameters: parameters)
    }

    private func current(_ request: ParseRequest) async throws -> Response {
        guard let session = request.caller.session else { throw ParseError.invalidSession }
        return try await storage.read(for: request) { tables in
            guard let row = try tables.objects(.session).find(objectId: session.id) else {
                throw ParseError.invalidSession
            }
            return try Self.reply(with: row.object, token: session.token, for: request, in: tables)
        }
    }

    /// The SDKs call this if their token does not start with `r:`, which an imported one may not.
    private func upgrade(_ request: ParseRequest) async throws -> Response {
        try await storage.write { tables in
            let user = try tables.lockedUser(stillLoggedInFor: request)
            let session = try NewSession(.upgrade, for: request, accounts: accounts).start(for: user, in: tables)
            return try Self.reply(with: session.row, token: session.token, for: request, in: tables)
        }
    }

    private func reader(showing session: Caller.Session?, for request: ParseRequest) -> ClassReader {
        ClassReader(parseClass: .session, storage: storage, limits: request.limits) { fields in
            if let session, fields["objectId"]?.string == session.id { fields["sessionToken"] = .string(session.token) }
        }
    }

    private static func reply(
        with row: ParseObject, token: String, for request: ParseRequest, in tables: any ObjectTables
    )
        throws -> Response
    {
        let schema = try tables.schemas.schema(of: .session)
        let fields = RowPresenter(schema, for: request.caller, fileURLs: request.fileURLs).fields(of: row)
        return Response(.object(fields.merging(["sessionToken": .string(token)])))
    }
}
