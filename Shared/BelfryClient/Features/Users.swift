import Foundation
internal import ParseCore

/// Accounts. These calls are never queued, since credentials must not wait on disk.
extension Belfry {
    /// The user who is logged in, as the device last saw them; nil also once the session has ended. It needs no network.
    public func currentUser<Fields: UserModel>(as model: Fields.Type = User.self) async throws -> Record<Fields>? {
        guard let session = try sessions.active() else { return nil }
        return try await user(of: session)
    }

    /// Whether the user who is logged in is a guest.
    public var isGuest: Bool {
        get throws { try sessions.active()?.guestID != nil }
    }

    /// Makes an account from the record's fields, which must include `username`, and logs in.
    ///
    /// A guest becomes that user, and keeps the same id, pins and waiting writes. If the server no longer lets the
    /// guest in, it throws `notLoggedIn` until the guest has logged out.
    @discardableResult
    public func signUp<Fields: UserModel>(_ user: Record<Fields>, password: String) async throws -> Record<Fields> {
        let draft = try user.draft()
        var body = try await resolved(draft.row == nil ? draft.fields : draft.changes)
        body["password"] = .string(password)
        guard let guest = try await sessions.renewedGuest() else {
            return try await startSession(["users"], body: body)
        }
        body["authData"] = ["anonymous": .null]
        try await changeCredentials(body, of: guest, staysGuest: false)
        return try await refreshUser(as: Fields.self)
    }

    /// Logs in with a password. The user's waiting writes then go on.
    @discardableResult
    public func logIn<Fields: UserModel>(username: String, password: String, as model: Fields.Type = User.self)
        async throws -> Record<Fields>
    {
        try await startSession(["login"], body: ["username": .string(username), "password": .string(password)])
    }

    /// Logs in with a provider, such as `apple` with `id` and `token`. An identity that is new gets an account.
    @discardableResult
    public func logIn<Fields: UserModel>(
        provider: String, credentials: [String: String], as model: Fields.Type = User.self
    )
        async throws -> Record<Fields>
    {
        try await startSession(["users"], body: ["authData": [provider: try Coding.encode(credentials)]])
    }

    /// Logs in as a new guest, unless a guest is logged in already. After a log-out, a guest cannot come back.
    @discardableResult
    public func logInAsGuest<Fields: UserModel>(as model: Fields.Type = User.self) async throws -> Record<Fields> {
        if let session = try sessions.active(), session.guestID != nil { return try await user(of: session) }
        // The id is stored first, so that calls that race, and a call after a lost reply, get the same account.
        let id = try await store.write(notifies: false) { [sessions] tables in
            if let id = try sessions.current()?.guestID ?? tables.state("newGuest")?.string { return id }
            let id = UUID().uuidString.lowercased()
            try tables.setState("newGuest", to: .string(id))
            return id
        }
        return try await startSession(["users"], body: ["authData": ["anonymous": ["id": .string(id)]]], guestID: id)
    }

    /// Lets the current user log in with a provider too; nil takes that away. A guest becomes an ordinary user.
    public func link(provider: String, credentials: [String: String]?) async throws {
        guard let session = try sessions.current() else { throw BelfryError.notLoggedIn }
        var identities: JSONObject = [provider: try Coding.encode(credentials)]
        if session.guestID != nil, credentials != nil { identities["anonymous"] = .null }
        try await changeCredentials(["authData": .object(identities)], of: session, staysGuest: credentials == nil)
    }

    /// Sets the current user's password, which ends the user's sessions on other devices.
    public func changePassword(to password: String) async throws {
        guard let session = try sessions.current() else { throw BelfryError.notLoggedIn }
        try await changeCredentials(["password": .string(password)], of: session, staysGuest: true)
    }

    /// Has the server mail a link with which to set a new password.
    public func requestPasswordReset(email: String) async throws {
        _ = try await sessions.send("POST", ["requestPasswordReset"], body: ["email": .string(email)], as: nil)
    }

    /// Reads the current user and the user's roles from the server. Local queries use the roles for ACLs.
    @discardableResult
    public func refreshUser<Fields: UserModel>(as model: Fields.Type = User.self) async throws -> Record<Fields> {
        guard let session = try sessions.current() else { throw BelfryError.notLoggedIn }
        let revision = try await store.read { try $0.revision() }
        try await keep(try await sessions.send("GET", ["users", "me"], as: session), of: session, revision: revision)
        try await refreshRoles(of: session)
        return try await user(of: session)
    }

    /// Forgets the session, and ends it on the server if that can be reached.
    ///
    /// The user's cached results are removed. The pins and waiting writes are hidden until the user logs in again.
    /// A guest cannot, so a guest's waiting writes are sent first, and it throws `stillQueued` while any is left.
    ///
    /// - Parameter erasingLocalData: Removes the user's pins and queued writes too, whether or not they were sent.
    public func logOut(erasingLocalData: Bool = false) async throws {
        let session: Session?
        do {
            session = try sessions.current()
        } catch let error as BelfryError where error.kind == .damagedStore {
            session = nil
        }
        if !erasingLocalData { try await sendWrites(ofGuest: session) }
        try await sessions.set(nil)
        try await store.write(notifies: false) { try $0.forgetNewGuest() }
        guard let session else { return }
        try await store.write(as: session.userID) { try erasingLocalData ? $0.erase() : $0.clearCache() }
        guard !session.hasEnded else { return }
        _ = try? await server.send(try server.request("POST", ["logout"], body: [:], session: session))
    }

    /// Nobody could send or list a guest's writes once another session has taken its place. So it throws while any is
    /// left, even one that is set aside.
    private func sendWrites(ofGuest session: Session?) async throws {
        guard let session, session.guestID != nil else { return }
        let keys = try await store.read { try $0.writes(where: "owner = \(session.userID)").map(\.key) }
        guard !keys.isEmpty else { return }
        let failure: BelfryError?
        do {
            _ = try await sessions.renewedGuest()
            failure = try await send(keys, of: session.userID, outlastsOutages: false)
        } catch let error as BelfryError where [.unavailable, .notLoggedIn].contains(error.kind) {
            failure = error
        }
        guard let failure else { return }
        throw BelfryError(.stillQueued, "The guest has a write that must be sent or discarded first. \(failure)")
    }

    /// The fields with the server's ids, for a request that is not queued and so cannot wait for any.
    func resolved(_ fields: JSONObject) async throws -> JSONObject {
        try await store.read { try $0.resolveAll(in: fields) }
    }

    private func startSession<Fields: UserModel>(_ path: [String], body: JSONObject, guestID: String? = nil)
        async throws -> Record<Fields>
    {
        if guestID == nil { try await sendWrites(ofGuest: try? sessions.current()) }
        let revision = try await store.read { try $0.revision() }
        let session = try await sessions.replacingToken {
            let reply = try await sessions.send("POST", path, body: .object(body), as: nil)
            guard let id = reply["objectId"]?.string else { throw Server.malformedReply }
            guard let token = reply["sessionToken"]?.string else {
                throw BelfryError(
                    .notLoggedIn, "The account was made. Its address must be verified before a log-in.", code: 205)
            }
            let session = Session(userID: id, token: token, guestID: guestID)
            // The reply to a sign-up has only what the server has added.
            let row = body.filter { reply["updatedAt"] == nil && $0.key != "password" }.merging(reply.object ?? [:])
            try await keep(.object(row), of: session, revision: revision)
            try await sessions.set(session)
            // If this fails, the log-out does it.
            _ = try? await store.write(notifies: false) { try $0.forgetNewGuest() }
            return session
        }
        sendNow()
        // The log-in has worked, even if the network fails now.
        if let user = try? await refreshUser(as: Fields.self) { return user }
        return try await user(of: session)
    }

    private func changeCredentials(_ body: JSONObject, of session: Session, staysGuest: Bool, mayRepeat: Bool = true)
        async throws
    {
        do {
            try await sessions.replacingToken {
                let reply = try await sessions.send("PUT", ["users", session.userID], body: .object(body), as: session)
                var changed = session
                changed.token = reply["sessionToken"]?.string ?? session.token
                if !staysGuest { changed.guestID = nil }
                // Another process may have found meanwhile that the old token has ended.
                try await sessions.set(changed) { $0.owner == session.userID }
            }
        } catch let error as BelfryError where error.kind == .notLoggedIn {
            try await sessions.ended(session)
            // A guest has been logged in again.
            guard mayRepeat, let renewed = try sessions.active(), renewed.userID == session.userID, renewed != session
            else { throw error }
            try await changeCredentials(body, of: renewed, staysGuest: staysGuest, mayRepeat: false)
        }
        sendNow()
    }

    private func keep(_ user: JSON, of session: Session, revision: Int64) async throws {
        let rows = try ServerRows([user], className: User.className, revision: revision)
        try await store.write(as: session.userID) { try $0.receive(rows, keepsAll: true) }
    }

    private func user<Fields: UserModel>(of session: Session) async throws -> Record<Fields> {
        let stored = try await store.read(as: session.userID) { tables in
            let reader = try LocalReader(tables)
            return try reader.row(ObjectRef(className: User.className, id: session.userID))
                .map { try reader.snapshot(of: $0, className: User.className) }
        }
        // The Keychain outlives a reinstall, so there can be a session without a stored user.
        guard let stored else { return try await fetch(Pointer(id: session.userID)) }
        return try Record(stored)
    }

    /// Finds the roles that hold the user, then the roles that hold those, and so on.
    private func refreshRoles(of session: Session) async throws {
        var names = Set<String>()
        var constraints: JSON? = ["users": JSON(pointerTo: session.userID, in: User.className)]
        while let current = constraints {
            let roles: [JSON]
            do {
                let parameters: JSONObject = ["where": current, "keys": "name", "limit": 10_000]
                roles = try await send(parameters, to: ParseClass.role.name, as: session)["results"]?.array ?? []
            } catch let error as BelfryError where error.kind == .refused {
                // The class of roles is closed to clients.
                return
            }
            let added = roles.filter { names.insert($0["name"]?.string ?? "").inserted }
            let pointers = added.compactMap { $0["objectId"]?.string }.map {
                JSON(pointerTo: $0, in: ParseClass.role.name)
            }
            constraints = pointers.isEmpty ? nil : ["roles": ["$in": .array(pointers)]]
        }
        try await store.write(as: session.userID) { [names] in try $0.setRoles(names) }
    }
}

extension Tables {
    /// Removes the id with which `logInAsGuest` has asked for an account, so that the next guest gets another.
    fileprivate func forgetNewGuest() throws { try removeState("newGuest") }

    /// Throws if a pointer or a file has only a local id.
    func resolveAll(in fields: JSONObject) throws -> JSONObject {
        let json = try resolve(.object(fields))
        guard json.localIDs.isEmpty else {
            throw BelfryError(
                .invalidInput, "An object or a file in this call has not reached the server. Save it first.")
        }
        return json.object ?? [:]
    }
}
