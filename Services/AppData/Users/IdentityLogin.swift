import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// `POST /users` with an identity: a log-in if a user has that identity, and otherwise a sign-up.
struct IdentityLogin: Mutation {
    private let request: ParseRequest
    private let accounts: Accounts
    private let writer: ClassWriter
    private var rules: UserSaveRules
    private var signUp: any Mutation
    /// Set once `beforeLogin` has let this user in.
    private var admittedUserId: String?

    init(_ request: ParseRequest, signUpRules rules: UserSaveRules, writer: ClassWriter, accounts: Accounts) {
        self.request = request
        self.accounts = accounts
        self.writer = writer
        self.rules = rules
        signUp = writer.save(rules, for: request)
    }

    private var identities: [Identity] { rules.authData.linked }

    func apply(in objectTables: any ObjectTables) throws -> MutationResult {
        for identity in identities where !rules.confirmedIdentities.contains(identity) {
            guard try !accounts.providers.needsRemoteCheck(identity) else { throw NeedsRemoteAnswer() }
        }
        let tables = try objectTables.appData
        try tables.schemas.prefetch(.user)
        // Of two racing sign-ups, the second waits here, and then becomes a log-in.
        try tables.userKeys.lock(identities.map(\.key))
        guard let stored = try knownUser(in: tables) else { return try signUp.apply(in: tables) }
        let triggers = try LoginTriggers(in: tables)
        if triggers.areSet, admittedUserId != stored.object.objectId { throw NeedsRemoteAnswer() }

        var user = stored.object
        try rules.authData.apply(to: &user)
        if user != stored.object {
            user.updatedAt = tables.now
            try tables.objects(.user).update(stored, to: user)
        }
        let session = NewSession(.logIn(provider: identities.first?.provider ?? ""), for: request, accounts: accounts)
        let reply = try session.logIn(user, in: tables)
        let location = rules.location(of: user.objectId, in: .user, for: request)
        return MutationResult(Response(.object(reply), headers: [("Location", location)])) {
            await triggers.afterLogin(of: reply, for: request)
        }
    }

    func withRemoteAnswers() async throws -> any Mutation {
        var login = self
        for identity in identities { try await accounts.providers.confirm(identity) }
        login.rules.confirmedIdentities = identities
        login.signUp = writer.save(login.rules, for: request)
        let found = try await accounts.storage.read { tables in
            (user: try knownUser(in: tables)?.object, triggers: try LoginTriggers(in: tables))
        }
        if let user = found.user {
            try await found.triggers.beforeLogin(of: user, for: request)
            login.admittedUserId = user.objectId
        } else {
            login.signUp = try await login.signUp.withRemoteAnswers()
        }
        return login
    }

    private func knownUser(in tables: AppDataTables) throws -> StoredObject? {
        let userIds = Set(try identities.compactMap { try tables.userKeys.user(with: $0.key) })
        guard userIds.count <= 1 else { throw ParseError.identityInUse }
        guard let stored = try userIds.first.flatMap(tables.lockedUser) else { return nil }
        // The identity may have been unlinked during the wait for the row.
        let authData = stored.object.fields["authData"]
        guard identities.contains(where: { authData?[$0.provider]?["id"] == .string($0.id) }) else { return nil }
        guard !stored.object.isDisabledUser else { throw ParseError.loginFailed }
        return stored
    }
}
