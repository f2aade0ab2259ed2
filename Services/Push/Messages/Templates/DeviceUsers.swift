import ParseCore
import Storage

/// The users of some devices, for the `user.` paths of templates.
///
/// Any phone can point its installation at any user. So a user counts only while it has a session on that installation.
struct DeviceUsers: Sendable {
    /// Which users' fields are wanted. Thrown, it undoes a transaction of the push database, which must not wait for
    /// another database, so that it can run again once they have been read.
    struct Need: Error {
        let logins: Set<Login>
        let fields: Set<String>

        /// Returns nil if no path names a user's field.
        init?(for paths: [TemplatePath], of installations: some Sequence<ParseObject>) {
            fields = Set(paths.compactMap(\.userField))
            guard !fields.isEmpty else { return nil }
            logins = Set(installations.compactMap(Login.init(claimedBy:)))
        }
    }

    /// The fields of an installation that say who its user is.
    static let installationFields = ["user", "installationId"]
    /// No other credential is stored in a user's row.
    private static let credentialsField = "authData"
    /// A user's row can be large, so only so many are in memory at once.
    private static let pageSize = 100

    /// What has been looked up; nil for nothing.
    private var answered: Need?
    private var users: [Login: ParseObject] = [:]

    /// Knows of no user.
    init() {}

    /// - Parameter storage: Nil without app data. No device has a user then.
    init(_ need: Need?, from storage: AppDataStorage?) async throws {
        answered = need
        guard let need, let storage else { return }
        let fields = need.fields.subtracting([Self.credentialsField])
        let logins = Array(need.logins)
        for start in stride(from: 0, to: logins.count, by: Self.pageSize) {
            let page = Array(logins[start...].prefix(Self.pageSize))
            let found = try await storage.read { try $0.users(of: page) }
            for (login, user) in found {
                users[login] = ParseObject(
                    objectId: user.objectId, createdAt: user.createdAt, updatedAt: user.updatedAt,
                    fields: user.fields.filter { fields.contains($0.key) })
            }
        }
    }

    func covers(_ need: Need) -> Bool { need.logins.allSatisfy { hasAnswer(for: $0, fields: need.fields) } }

    /// Whether it can tell these fields of the installation's user, or that there is none.
    func knowsUser(of installation: ParseObject, fields: Set<String>) -> Bool {
        Login(claimedBy: installation).map { hasAnswer(for: $0, fields: fields) } ?? true
    }

    func user(of installation: ParseObject) -> ParseObject? {
        users.isEmpty ? nil : Login(claimedBy: installation).flatMap { users[$0] }
    }

    private func hasAnswer(for login: Login, fields: Set<String>) -> Bool {
        answered.map { $0.logins.contains(login) && $0.fields.isSuperset(of: fields) } ?? false
    }
}

extension Login {
    fileprivate init?(claimedBy installation: ParseObject) {
        guard let user = installation.fields["user"]?.pointer, user.className == ParseClass.user.name,
            let installationId = installation.text("installationId")
        else { return nil }
        self.init(userId: user.objectId, installationId: installationId)
    }
}
