import Cryptography
import Objects
import ParseAPI
import ParseCore
import Storage

/// A sign-up, or a change to a user.
///
/// The password and `authData` are taken out of the update. A save that has a password, or an identity that a provider
/// must confirm, is first undone, and runs again once `withRemoteAnswers` has done that slow work.
struct UserSaveRules: SaveRules {
    typealias Target = PlainSaveRules.Target

    /// The fields that only a whole value can set.
    private static let ownFields = ["username", "password", "email", "emailVerified", "authData", "sessionToken"]

    let authData: AuthData
    /// Those that their providers have confirmed during this request.
    var confirmedIdentities: [Identity] = []
    private let accounts: Accounts
    private let plain: PlainSaveRules
    private let password: String?
    private var passwordHash: String?

    /// - Parameter body: A webhook's, which takes the place of the request's.
    init(_ request: ParseRequest, body: JSONObject? = nil, accounts: Accounts) throws {
        if body == nil, !request.isMaster, request.body["emailVerified"] != nil {
            throw ParseError(.forbidden, "Clients are not allowed to set emailVerified.")
        }
        var fields = body ?? request.body
        self.accounts = accounts
        authData = try AuthData(fields.removeValue(forKey: "authData"))
        // Some SDKs keep the token among a user's fields, and send it back.
        fields["sessionToken"] = nil
        let isSignUp = request.method == "POST"
        let needsCredentials = isSignUp && authData.linked.isEmpty
        if isSignUp { fields = fields.filter { !($0.value.isNull && Self.ownFields.contains($0.key)) } }
        if needsCredentials || fields["username"] != nil { try Self.check(username: fields["username"]) }
        let givenPassword = fields.removeValue(forKey: "password")
        password = givenPassword?.string
        if needsCredentials || givenPassword != nil, password?.isEmpty ?? true {
            throw ParseError(.passwordMissing, "password is required, as a string that is not empty.")
        }
        try Self.check(email: fields["email"])
        plain = try PlainSaveRules(to: .user, request, body: fields)
        if let edit = plain.update.edits.first(where: {
            !$0.path.nested.isEmpty && Self.ownFields.contains($0.path.root)
        }) {
            throw ParseError(.invalidFieldName, "\(edit.path.root) cannot be set by a dotted key.")
        }
    }

    var update: Update { plain.update }
    var workCost: Int { plain.workCost }

    func replacingBody(with body: JSONObject, isUpdate: Bool, for request: ParseRequest) throws -> UserSaveRules {
        var rules = try UserSaveRules(request, body: body, accounts: accounts)
        rules.confirmedIdentities = confirmedIdentities
        if rules.password.map(JSON.string) == password.map(JSON.string) { rules.passwordHash = passwordHash }
        return rules
    }

    func withRemoteAnswers(for request: ParseRequest, original readOriginal: () async throws -> ParseObject?)
        async throws -> UserSaveRules
    {
        let unhashedPassword = passwordHash == nil ? password : nil
        guard unhashedPassword != nil || !authData.linked.isEmpty else { return self }
        let original = try await readOriginal()
        var rules = self
        for identity in unconfirmedIdentities(original: original) {
            try await accounts.providers.confirm(identity)
            rules.confirmedIdentities.append(identity)
        }
        if let unhashedPassword {
            try accounts.settings.passwordPolicy.check(unhashedPassword, username: nil)
            rules.passwordHash = try await accounts.hash(
                newPassword: unhashedPassword, userId: original?.objectId, client: request.clientAddress)
        }
        return rules
    }

    func lock(in tables: any ObjectTables) {}

    func prefetch(in tables: any ObjectTables) {}

    func findTarget(in context: SaveContext) throws -> Target { try plain.findTarget(in: context) }

    func complete(_ user: inout ParseObject, results: inout JSONObject, at target: Target, in context: SaveContext)
        throws
    {
        let original = target.row?.object
        for identity in unconfirmedIdentities(original: original) {
            guard try !accounts.providers.needsRemoteCheck(identity) else { throw NeedsRemoteAnswer() }
        }
        try authData.apply(to: &user)
        if let original, context.request.caller.userId == user.objectId, changesCredentials(of: original, to: user) {
            // A hash or a webhook can take long, and a reset in that time must keep a stolen session from finishing.
            try context.tables.appData.requireLiveSession(of: context.request)
        }
        // A webhook's edits are otherwise told to the caller.
        results = results.filter { !["password", "authData", "sessionToken"].contains($0.key) }
        if original == nil, user.text("username") == nil {
            user.fields["username"] = .string([UInt8](randomCount: 12).hex)
            results["username"] = user.fields["username"]
        }
        if let password { try accounts.settings.passwordPolicy.check(password, username: user.text("username")) }
        if hasNewEmail(user, original: original), update["emailVerified"] == nil {
            let isTracked = accounts.settings.verifiesEmails && user.text("email") != nil
            if isTracked || user.fields["emailVerified"] != nil { user.fields["emailVerified"] = false }
        }
        addOwnRights(to: &user, isNew: original == nil, isMaster: context.request.isMaster)
    }

    func validate(_ object: ParseObject) {}

    func store(_ user: ParseObject, at target: Target, in context: SaveContext) throws {
        try plain.store(user, at: target, in: context)
    }

    func finish(_ user: ParseObject, at target: Target, in context: SaveContext) throws -> JSONObject {
        let tables = try context.tables.appData
        let original = target.row?.object
        let isFirstPassword =
            try password != nil && (original == nil || tables.secrets.find(userId: user.objectId).passwordHash == nil)
        if password != nil {
            // This comes last, so that a write which is refused anyway, as for a name that is taken, costs no hash.
            guard let passwordHash else { throw NeedsRemoteAnswer() }
            try accounts.setPassword(hash: passwordHash, userId: user.objectId, in: tables)
        }
        if accounts.settings.verifiesEmails, hasNewEmail(user, original: original), user.awaitsVerificationMail {
            try MailThrottle(for: context.request, in: tables).queue(.verification, for: user)
        }

        let identity = original == nil ? authData.linked.first : nil
        let hasEndedOwnSession = password != nil && context.request.caller.userId == user.objectId
        let awaitsVerification = identity == nil && isFirstPassword && accounts.awaitsVerification(user)
        guard original == nil || hasEndedOwnSession, !user.isDisabledUser, !awaitsVerification else { return [:] }
        let origin = identity.map { NewSession.Origin.logIn(provider: $0.provider) } ?? .signUp
        let token = try NewSession(origin, for: context.request, accounts: accounts).start(for: user, in: tables).token
        return ["sessionToken": .string(token)]
    }

    func location(of objectId: String, in parseClass: ParseClass, for request: ParseRequest) -> String {
        "\(request.serverURL)/users/\(objectId)"
    }

    private func unconfirmedIdentities(original: ParseObject?) -> [Identity] {
        authData.linked.filter { !$0.isStored(in: original) && !confirmedIdentities.contains($0) }
    }

    private func changesCredentials(of original: ParseObject, to user: ParseObject) -> Bool {
        password != nil || Self.ownFields.contains { original.fields[$0] != user.fields[$0] }
    }

    private func hasNewEmail(_ user: ParseObject, original: ParseObject?) -> Bool {
        user.text("email").map(JSON.string) != original?.text("email").map(JSON.string)
    }

    /// Only a master can lock a user out of the user's own row: by an update, or with an empty ACL.
    private func addOwnRights(to user: inout ParseObject, isNew: Bool, isMaster: Bool) {
        guard isNew || (update["ACL"] != nil && !isMaster), !(isMaster && user.isDisabledUser) else { return }
        let acl = user.fields["ACL"]?.object ?? [:]
        user.fields["ACL"] = .object(acl.merging([user.objectId: ["read": true, "write": true]]))
    }

    private static func check(username: JSON?) throws(ParseError) {
        guard let name = username?.string, !name.isEmpty else {
            throw ParseError(.usernameMissing, "username is required, as a string that is not empty.")
        }
        guard name.utf8.count <= Limits.identifierBytes else {
            throw ParseError(.pastLimit, "The username is past the limit of \(Limits.identifierBytes) bytes.")
        }
    }

    /// An empty address counts as none. A value of another type is left for the schema to refuse.
    private static func check(email: JSON?) throws(ParseError) {
        guard let bytes = email?.string?.utf8, !bytes.isEmpty else { return }
        guard bytes.count <= Limits.identifierBytes, bytes.dropFirst().dropLast().contains(UInt8(ascii: "@")),
            bytes.allSatisfy({ $0 >= 0x20 && $0 != 0x7F })
        else { throw ParseError(.invalidEmailAddress, "Email address format is invalid.") }
    }
}

extension ParseObject {
    /// Whether this user has an address that is not verified.
    var awaitsVerificationMail: Bool { text("email") != nil && fields["emailVerified"] != true }
}
