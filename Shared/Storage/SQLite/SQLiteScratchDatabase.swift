import Platform

/// A SQLite file that nobody else uses, in one long transaction. Without a commit for each write, it fills several
/// times as fast. Nothing is kept until `commit`, which fails if any write has thrown.
final class SQLiteScratchDatabase: Database {
    private static let settings: [SQL] = ["PRAGMA cache_size = -32768", "PRAGMA secure_delete = ON"]

    private let jobs = JobQueue<Job>(capacity: 100)
    private let connection: SQLiteConnection
    private let thread: BlockingThread
    private let hasFailedWrite = Locked(false)

    /// Takes the file for itself until it is closed. Returns nil if the file already has tables.
    static func filling(_ path: String) throws -> SQLiteScratchDatabase? {
        let connection = try SQLiteConnection(path: path, settings: settings + ["BEGIN IMMEDIATE"])
        return try connection.integer("SELECT count(*) FROM sqlite_master") == 0
            ? try SQLiteScratchDatabase(connection) : nil
    }

    /// Returns a temporary copy of the file, if that exists. It has no name, so even a killed process leaves nothing
    /// behind.
    ///
    /// - Parameter hasSavepoints: Whether a write may roll back to one, which takes a journal.
    static func temporaryCopy(of path: String?, hasSavepoints: Bool = false) throws -> SQLiteScratchDatabase {
        let journal: [SQL] = hasSavepoints ? [] : ["PRAGMA journal_mode = OFF"]
        let connection = try SQLiteConnection(path: "", settings: settings + journal)
        if let path, Files.exists(path) { try connection.copy(from: try .snapshot(of: path)) }
        try connection.execute("BEGIN")
        return try SQLiteScratchDatabase(connection)
    }

    private init(_ connection: SQLiteConnection) throws {
        self.connection = connection
        thread = try BlockingThread { [jobs] in
            while let job = jobs.take() {
                do {
                    try job.work(connection)()
                } catch {
                    job.fail(error)
                }
            }
            try? connection.execute("ROLLBACK")
        }
    }

    func read<Value: Sendable>(_ body: @escaping @Sendable (any Connection) throws -> Value) async throws -> Value {
        guard !hasFailedWrite.current else { throw StorageError(.failed, "An earlier write has failed.") }
        return try await Job.run(body, in: jobs)
    }

    func write<Value: Sendable>(isHighPriority: Bool, _ body: @escaping @Sendable (any Connection) throws -> Value)
        async throws -> Value
    {
        do {
            return try await read(body)
        } catch {
            hasFailedWrite.withLock { $0 = true }
            throw error
        }
    }

    func writeExclusively<Value: Sendable>(_ body: @escaping @Sendable (any Connection) throws -> Value) async throws
        -> Value
    {
        try await write(body)
    }

    /// For work that only SQLite can do.
    func writeSQLite<Value: Sendable>(_ body: @escaping @Sendable (SQLiteConnection) throws -> Value) async throws
        -> Value
    {
        try await write { [connection] _ in try body(connection) }
    }

    func commit() async throws { try await write { try $0.execute("COMMIT") } }

    func close() async {
        jobs.close()
        await thread.join()
    }
}
