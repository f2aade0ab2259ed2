import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// `/users`, which is the same as `/classes/_User`.
struct UserRoutes {
    let accounts: Accounts

    private var storage: AppDataStorage { accounts.storage }
    private var writer: ClassWriter {
        ClassWriter(parseClass: .user, storage: storage, triggerClass: TriggerClass(.user))
    }

    var routes: [Route] {
        .ofClass(.user, alsoAt: "users") { path in
            [
                Route("POST", path, .anyone, in: storage, mutation: signUp).takingFields.refusingIdempotencyKey,
                Route("PUT", "\(path)/:id", .anyone, in: storage) {
                    UserWrite(writer.save(try UserSaveRules($0, accounts: accounts), for: $0), for: $0)
                }.takingFields,
                Route("DELETE", "\(path)/:id", .anyone, in: storage) { UserWrite(writer.deletion(for: $0), for: $0) },
                Route("GET", "\(path)/:id", .anyone, respond: get).taking(parameters: .ofGet + ["includeAll"]),
                Route("GET", path, .anyone) {
                    try await ClassReader(parseClass: .user, storage: storage, limits: $0.limits).find($0)
                }.taking(parameters: .ofFind),
            ] + (path == "users" ? [Route("GET", "users/me", .anyone, respond: me)] : [])
        }
    }

    private func signUp(_ request: ParseRequest) throws -> any Mutation {
        let rules = try UserSaveRules(request, accounts: accounts)
        guard !rules.authData.linked.isEmpty else { return writer.save(rules, for: request) }
        return IdentityLogin(request, signUpRules: rules, writer: writer, accounts: accounts)
    }

    private func get(_ request: ParseRequest) async throws -> Response {
        let caller = request.caller
        let reader = ClassReader(parseClass: .user, storage: storage, limits: request.limits) { fields in
            guard let session = caller.session, fields["objectId"]?.string == caller.userId else { return }
            fields["sessionToken"] = .string(session.token)
        }
        return try await reader.get(request)
    }

    /// Class permissions play no part, since an SDK cannot restore a session without this.
    private func me(_ request: ParseRequest) async throws -> Response {
        guard let userId = request.caller.userId, let session = request.caller.session else {
            throw ParseError.invalidSession
        }
        let fields = try await storage.read(for: request) { tables in
            guard let user = try tables.objects(.user).find(objectId: userId) else { throw ParseError.invalidSession }
            return try tables.appData.ownView(of: user.object, for: request)
        }
        return Response(.object(fields.merging(["sessionToken": .string(session.token)])))
    }
}

/// An update or a deletion of a user. Where another class says "not found" to a client, this says code 206.
private struct UserWrite: Mutation {
    private let write: any Mutation
    private let request: ParseRequest

    init(_ write: any Mutation, for request: ParseRequest) {
        self.write = write
        self.request = request
    }

    func apply(in tables: any ObjectTables) throws -> MutationResult {
        do {
            return try write.apply(in: tables)
        } catch {
            throw presented(error)
        }
    }

    func withRemoteAnswers() async throws -> any Mutation {
        do {
            return UserWrite(try await write.withRemoteAnswers(), for: request)
        } catch {
            throw presented(error)
        }
    }

    private func presented(_ error: any Error) -> any Error {
        guard !request.isMaster, error as? ParseError == .notFound else { return error }
        return ParseError(.notThisUser, "Cannot modify user \(request.pathParameter.quoted).")
    }
}
