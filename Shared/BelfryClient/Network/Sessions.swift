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
    var token: String
    /// The secret with which a guest can log in again.
    var guestID: String?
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

    /// - Parameter old: If given, nothing happens unless it is still the current session.
    func set(_ session: Session?, replacing old: Session? = nil) async throws {
        try saving.withLock { _ in
            guard try old == nil || old == current() else { return }
            try secrets.save(try session.map { try JSONEncoder().encode($0) })
        }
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
    func send(
        _ request: TransportRequest, as session: Session?, progress: @escaping @Sendable (Double) -> Void = { _ in }
    )
        async throws -> JSON
    {
        do {
            return try await server.send(request, progress: progress)
        } catch let error as BelfryError where error.kind == .notLoggedIn {
            if let session { try await ended(session) }
            guard let renewed = try current(), renewed.userID == session?.userID, renewed != session else {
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

    /// A guest has no password to type, and so is logged in again here. Otherwise its writes would wait for ever.
    func ended(_ session: Session) async throws {
        guard replacements.current == 0, try current() == session else { return }
        var renewed: Session?
        if let guestID = session.guestID {
            do {
                let body: JSON = ["authData": ["anonymous": ["id": .string(guestID)]]]
                let reply = try await server.send(try server.request("POST", ["users"], body: body))
                if reply["objectId"]?.string == session.userID, let token = reply["sessionToken"]?.string {
                    renewed = Session(userID: session.userID, token: token, guestID: guestID)
                }
            } catch let error as BelfryError where error.kind == .refused {
                renewed = nil
            }
        }
        try await set(renewed, replacing: session)
    }
}
