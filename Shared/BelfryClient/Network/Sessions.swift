import Foundation
internal import ParseCore

/// Keeps the secret of the current session. Implement it to use the Keychain.
///
/// The client reads it for each call, so processes that share a folder must share this store too.
public protocol SessionStore: Sendable {
    /// Returns what was last saved, or nil if nothing is. If it cannot tell, as on a locked device, it must throw.
    func load() throws -> Data?
    /// Replaces the secret; nil removes it.
    func save(_ secret: Data?) throws
}

/// The default `SessionStore`.
private struct SessionFile: SessionStore {
    let url: URL

    func load() throws -> Data? {
        do {
            return try Data(contentsOf: url)
        } catch CocoaError.fileReadNoSuchFile {
            return nil
        }
    }

    func save(_ secret: Data?) throws {
        if let secret { return try PrivateFile.replace(at: url, with: secret) }
        do {
            try FileManager.default.removeItem(at: url)
        } catch CocoaError.fileNoSuchFile {
            // Nobody was logged in.
        }
    }
}

/// Who is logged in. The id is kept with the token, so that a crash cannot pair one user's with another's.
struct Session: Codable, Equatable, Sendable {
    let userID: String
    /// Nil once the server has ended the session. What the app then reads and queues is still this user's.
    var token: String?
    /// The secret with which a guest can log in again.
    var guestID: String?

    var hasEnded: Bool { token == nil }
}

extension Session? {
    /// Whose data the store shows. The empty string stands for the device while nobody is logged in.
    var owner: String { self?.userID ?? "" }
}

/// The current session, and what happens when the server ends it.
final class Sessions: Sendable {
    private let server: Server
    private let store: Store
    private let secrets: any SessionStore
    /// How many calls are under way that end the current token and bring a new one.
    private let replacements = Locked(0)
    private let saving = Locked(())
    /// The last of the calls of `ended`. They take turns, since a guest's second log-in ends the token of the first.
    private let renewal = Locked<Task<Void, any Error>?>(nil)

    init(server: Server, store: Store) {
        self.server = server
        self.store = store
        let configuration = server.configuration
        secrets = configuration.sessionStore ?? SessionFile(url: configuration.folder.appendingPathComponent("session"))
    }

    func current() throws -> Session? {
        do {
            return try secrets.load().map { try JSONDecoder().decode(Session.self, from: $0) }
        } catch {
            throw BelfryError(error, otherwise: error is DecodingError ? .damagedStore : .storage)
        }
    }

    /// The current session, unless it has ended.
    func active() throws -> Session? { try current().flatMap { $0.hasEnded ? nil : $0 } }

    /// The current session if it is a guest's. One that has ended is logged in again, if the server allows that.
    func renewedGuest() async throws -> Session? {
        guard let session = try current(), session.guestID != nil else { return nil }
        if session.hasEnded { try await ended(session) }
        return try current().flatMap { $0.guestID == nil ? nil : $0 }
    }

    /// - Parameter isReplaced: Nothing happens unless it holds for the current session.
    func save(_ session: Session?, if isReplaced: ((Session?) -> Bool)?) throws {
        try saving.withLock { _ in
            guard try isReplaced.map({ $0(try current()) }) ?? true else { return }
            try secrets.save(try session.map { try JSONEncoder().encode($0) })
        }
    }

    /// Saves the session, and tells of it.
    func set(_ session: Session?, if isReplaced: ((Session?) -> Bool)? = nil) async throws {
        try save(session, if: isReplaced)
        // Other processes watch the database alone. On a full disk, they still find the session at their next call.
        _ = try? await store.write { try $0.nextRevision() }
        store.changes.notify()
    }

    /// Runs a call that replaces the token, during which a 209 for the old one logs nobody out.
    func replacingToken<Result>(_ call: () async throws -> Result) async rethrows -> Result {
        replacements.withLock { $0 += 1 }
        defer { replacements.withLock { $0 -= 1 } }
        return try await call()
    }

    /// Sends a request that was made with `session`, and notes if that has ended.
    ///
    /// - Parameter firstTry: The key of the queued write that the request sends for the first time, if it does.
    func send(
        _ request: TransportRequest, as session: Session?, firstTry: Int64? = nil,
        progress: @escaping @Sendable (Double) -> Void = { _ in }
    )
        async throws -> JSON
    {
        guard session?.hasEnded != true else { throw BelfryError.sessionEnded }
        do {
            return try await server.send(request, progress: progress)
        } catch let error as BelfryError where error.kind == .notLoggedIn {
            if let session { try await ended(session, unapplied: firstTry) }
            guard let renewed = try active(), renewed.userID == session?.userID, renewed != session else {
                throw error
            }
            var again = request
            again.headers["X-Parse-Session-Token"] = renewed.token
            return try await server.send(again, progress: progress)
        }
    }

    func send(_ method: String, _ path: [String], body: JSON? = nil, as session: Session?) async throws -> JSON {
        try await send(try server.request(method, path, body: body, session: session), as: session)
    }

    /// Notes that the server has refused the session's token.
    ///
    /// - Parameter unapplied: The key of a write that was refused with it, and had no earlier try.
    func ended(_ session: Session, unapplied: Int64? = nil) async throws {
        guard replacements.current == 0 else { return }
        let task = renewal.withLock { last in
            let task = Task { [last] in
                _ = await last?.result
                guard try current() == session, try await !endIfDeleted(session, unapplied: unapplied) else { return }
                try await set(try await successor(of: session)) { $0 == session }
            }
            last = task
            return task
        }
        try await task.value
    }

    /// Deleting a user ends the session, so the server refuses a repeat of that write. Nothing tells this from a session
    /// that has ended by itself, and a guest's log-in would make a new account. Returns whether this is such a case.
    private func endIfDeleted(_ session: Session, unapplied: Int64?) async throws -> Bool {
        try await store.write(as: session.userID) { [self] tables in
            let user = ObjectRef(className: User.className, id: session.userID)
            let tried = try tables.waitingWrites(to: user, where: "kind = 'delete' AND first_try IS NOT NULL")
            guard let deletion = tried.first, deletion.key != unapplied else { return false }
            let message = "A try had no answer, and the session has ended since. The user has probably been deleted."
            try tables.setAside(deletion, because: BelfryError(.expired, message))
            try tables.erase(except: deletion)
            try save(Session(userID: session.userID)) { $0 == session }
            return true
        }
    }

    /// A guest has no password to type, and so is logged in again here. Otherwise its writes would wait for ever.
    private func successor(of session: Session) async throws -> Session {
        guard let guestID = session.guestID else { return Session(userID: session.userID) }
        do {
            let body: JSON = ["authData": ["anonymous": ["id": .string(guestID)]]]
            let reply = try await server.send(try server.request("POST", ["users"], body: body))
            guard reply["objectId"]?.string == session.userID else { return Session(userID: session.userID) }
            return Session(userID: session.userID, token: reply["sessionToken"]?.string, guestID: guestID)
        } catch let error as BelfryError where error.kind == .refused {
            // A webhook that is down looks like one that says no. `logInAsGuest` and `renewedGuest` try again.
            return Session(userID: session.userID, guestID: guestID)
        }
    }
}
