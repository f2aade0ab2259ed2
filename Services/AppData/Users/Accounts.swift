import HTTP
import Objects
import ParseAPI
import ParseCore
import Platform
import ServiceCatalog
import Storage

/// What the routes and workers for users and sessions share.
final class Accounts: Sendable {
    let settings: AccountSettings
    let storage: AppDataStorage
    let providers: IdentityProviders
    let hasher = PasswordHasher()
    /// Tells the mail worker that there is mail.
    let mailWakeup = Wakeup()

    init(_ settings: AccountSettings, storage: AppDataStorage, server: ServerContext) {
        self.settings = settings
        self.storage = storage
        providers = IdentityProviders(settings.providers, server: server)
    }

    /// Hashes a password that a user has chosen. Throws if the policy forbids it as one of that user's latest.
    ///
    /// - Parameter userId: Nil for a new user.
    func hash(newPassword password: String, userId: String?, client: IPAddress?) async throws -> String {
        if let userId {
            let secrets = try await storage.read { try $0.secrets.find(userId: userId) }
            for hash in settings.passwordPolicy.forbiddenHashes(in: secrets) {
                if try await hasher.isMatch(password, hash: hash, for: client) {
                    throw settings.passwordPolicy.reuseRefusal
                }
            }
        }
        return try await hasher.hash(password, for: client)
    }

    /// Stores a new password, and ends all that was granted under the old one. The user's row must be locked.
    func setPassword(hash: String, userId: String, in tables: AppDataTables) throws {
        var secrets = try tables.secrets.find(userId: userId)
        settings.passwordPolicy.replacePassword(in: &secrets, withHash: hash, at: tables.now)
        try tables.secrets.save(secrets, for: userId)
        try tables.sessions.endAll(ofUser: userId)
        try tables.mailTokens.removeAll(for: .passwordReset, userId: userId)
    }

    /// Whether the user may not log in with a password until the address has been verified.
    func awaitsVerification(_ user: ParseObject) -> Bool {
        settings.requiresVerifiedEmail && user.fields["emailVerified"] != true
    }
}

extension AppDataTables {
    /// Reads a user's row, and in a write locks it. Whatever changes a user's secrets or adds a session does this first.
    func lockedUser(_ userId: String) throws -> StoredObject? {
        try schemas.prefetch(.user)
        return try objects(.user).findForUpdate(objectId: userId)
    }

    /// A row of `_User` as that user sees it, with nothing hidden.
    func ownView(of user: ParseObject, for request: ParseRequest) throws -> JSONObject {
        RowPresenter(try schemas.schema(of: .user), for: nil, fileURLs: request.fileURLs).fields(of: user)
    }
}

extension Service {
    /// Users, sessions and roles.
    static func accounts(_ settings: AccountSettings, storage: AppDataStorage, server: ServerContext) -> Service {
        let accounts = Accounts(settings, storage: storage, server: server)
        let routes =
            UserRoutes(accounts: accounts).routes + LoginRoutes(accounts: accounts).routes
            + MailRoutes(accounts: accounts).routes + SessionRoutes(accounts: accounts).routes
            + RoleRoutes(storage: storage).routes
        var workers: [Worker] = [AccountCleanup(storage: storage).run]
        if let mail = settings.mail { workers.append(MailWorker(accounts: accounts, mail: mail).run) }
        var service = Service(routes: routes.scoped(to: .data), workers: workers)
        service.wakeups = [accounts.mailWakeup]
        service.keylessMiddleware = [LinkMiddleware(accounts: accounts, settings: server.settings)]
        return service
    }
}

extension [Route] {
    /// The routes of a system class, under both `classes/` and the class's own path.
    static func ofClass(_ parseClass: ParseClass, alsoAt ownPath: String, _ routes: (_ path: String) -> [Route]) -> Self
    {
        ["classes/\(parseClass.name)", ownPath].flatMap(routes).map { route in
            var route = route
            route.countedClass = parseClass.name
            return route
        }
    }
}
