import Foundation
internal import ParseCore

/// The local database. Transactions run one at a time on a queue of their own, which alone touches `connection`.
final class Store: @unchecked Sendable {
    let changes = Broadcast()
    let installationID: String
    private let configuration: Belfry.Configuration
    private let queue = DispatchQueue(label: "BelfryClient.Store")
    private var connection: Connection?

    init(_ configuration: Belfry.Configuration) throws {
        self.configuration = configuration
        do {
            let connection = try StoreFormat.open(in: configuration.folder)
            let tables = Tables(database: connection, owner: "", configuration: configuration)
            installationID = try connection.transaction(writes: true) { try tables.identify() }
            self.connection = connection
        } catch {
            let isFull = (error as? CocoaError)?.code == .fileWriteOutOfSpace
            throw BelfryError(error, otherwise: isFull ? .diskFull : .storage)
        }
    }

    func read<Result: Sendable>(as owner: String = "", _ body: @escaping @Sendable (Tables) throws -> Result)
        async throws -> Result
    {
        try await onQueue { try self.transaction(as: owner, writes: false, notifies: false, body) }
    }

    /// The changes are on disk when it returns.
    @discardableResult
    func write<Result: Sendable>(
        as owner: String = "", notifies: Bool = true, _ body: @escaping @Sendable (Tables) throws -> Result
    ) async throws -> Result {
        try await onQueue { try self.transaction(as: owner, writes: true, notifies: notifies, body) }
    }

    /// Blocks the caller, for the little that an app needs before its first screen.
    func readNow<Result>(_ body: (Tables) throws -> Result) throws -> Result {
        try queue.sync { try transaction(as: "", writes: false, notifies: false, body) }
    }

    func close() async {
        try? await onQueue { self.connection = nil }
        changes.finish()
    }

    /// Removes what is no longer needed, and then reports other processes' changes until it is cancelled.
    func maintain() async {
        // A failure here, as on a full disk, loses nothing. The app's own calls report it.
        _ = try? await write(notifies: false) { try $0.removeLeftovers() }
        var lastVersion: Int64?
        repeat {
            let version = try? await read { try $0.database.run("PRAGMA data_version").first?.integer("data_version") }
            if version != lastVersion { changes.notify() }
            lastVersion = version
        } while (try? await Task.sleep(for: .seconds(1))) != nil
    }

    private func onQueue<Result: Sendable>(_ body: @escaping @Sendable () throws -> Result) async throws -> Result {
        try await withCheckedThrowingContinuation { continuation in
            queue.async { continuation.resume(with: Swift.Result(catching: body)) }
        }
    }

    private func transaction<Result>(as owner: String, writes: Bool, notifies: Bool, _ body: (Tables) throws -> Result)
        throws -> Result
    {
        guard let connection else { throw BelfryError.closed }
        let countBefore = connection.changeCount
        let tables = Tables(database: connection, owner: owner, configuration: configuration)
        do {
            let result = try connection.transaction(writes: writes) { try body(tables) }
            if notifies, connection.changeCount != countBefore { changes.notify() }
            return result
        } catch let error as ParseError {
            throw BelfryError(error, otherwise: .invalidInput)
        }
    }
}

/// The store within one transaction, as one user sees it.
struct Tables {
    let database: Connection
    /// The user's id, or the empty string for what belongs to the device.
    let owner: String
    let configuration: Belfry.Configuration

    var now: Timestamp { configuration.timestamp }

    func seen(by owner: String) -> Tables { Tables(database: database, owner: owner, configuration: configuration) }

    func state(_ name: String) throws -> JSON? {
        try database.run("SELECT value FROM state WHERE name = \(name)").first?.json("value")
    }

    func setState(_ name: String, to value: JSON) throws {
        guard try state(name) != value else { return }
        try database.run("INSERT OR REPLACE INTO state VALUES (\(name), \(value.text))")
    }

    func removeState(_ name: String) throws { try database.run("DELETE FROM state WHERE name = \(name)") }

    /// A counter of changes. A read notes it before it asks the server, to tell later what has changed meanwhile.
    func revision() throws -> Int64 { Int64(try state("revision")?.int ?? 0) }

    func nextRevision() throws -> Int64 {
        let next = try revision() + 1
        try setState("revision", to: JSON(next))
        return next
    }

    /// Returns the installation's id, which a new store is given here.
    fileprivate func identify() throws -> String {
        let app = try state("applicationId")?.string ?? configuration.applicationID
        guard app == configuration.applicationID else {
            throw BelfryError(
                .invalidInput, "The folder holds the data of the app \(app.quoted). Give each app its own.")
        }
        let id = try state("installationId")?.string ?? UUID().uuidString.lowercased()
        try setState("applicationId", to: .string(app))
        try setState("installationId", to: .string(id))
        return id
    }

    /// What this device has written is kept for a while, so that older replies and cached results cannot undo it.
    fileprivate func removeLeftovers() throws {
        let cutoff = (now - QueuedWrite.keyLifetime).milliseconds
        for row in try database.run("SELECT key FROM object WHERE written_at < \(cutoff)") {
            let key = try row.integer("key")
            try database.run("UPDATE object SET written = 0, written_at = NULL WHERE key = \(key)")
            try removeIfUnused(key)
        }
        try database.run("DELETE FROM operation WHERE queued_at < \(cutoff)")
        try database.run("DELETE FROM discarded_write WHERE discarded_at < \(cutoff)")
        try removeUnusedFiles()
    }

    /// Removes all that the store has of the user.
    func erase(except kept: QueuedWrite? = nil) throws {
        for write in try writes(where: "owner = \(owner)").reversed() where write.key != kept?.key { try remove(write) }
        try database.run("DELETE FROM cached_query WHERE owner = \(owner)")
        try database.run("DELETE FROM object WHERE owner = \(owner)")
        try database.run(
            "DELETE FROM state WHERE name = \("roles:" + owner) OR instr(name, \("list:" + owner + ":")) = 1")
        try removeUnusedFiles()
    }

    private func removeUnusedFiles() throws {
        try database.run(
            """
            DELETE FROM file WHERE id NOT IN (SELECT id FROM queued_write)
            AND NOT EXISTS (SELECT 1 FROM object WHERE instr(base, file.id))
            """)
    }
}
