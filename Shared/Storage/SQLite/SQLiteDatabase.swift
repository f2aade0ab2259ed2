import Platform

/// One SQLite file: a few reading threads, and one writing thread that commits many writes at a time.
final class SQLiteDatabase: Database {
    private static let queueCapacity = 20_000
    /// A group stops taking writes after this long, which bounds how long its first write waits for the commit.
    private static let groupTime = Duration.milliseconds(10)

    private static let writerSettings: [SQL] = [
        "PRAGMA journal_mode = WAL",
        "PRAGMA synchronous = FULL",  // A reply means that the write survives a power cut.
        "PRAGMA secure_delete = ON",  // What has been erased must not stay in the file's free space.
        "PRAGMA cache_size = -16384",
        "PRAGMA wal_autocheckpoint = 4000",
        "PRAGMA journal_size_limit = 33554432",
    ]

    private let reads = JobQueue<Job>(capacity: queueCapacity)
    private let writes = JobQueue<Job>(capacity: queueCapacity)
    private let threads: [BlockingThread]

    /// Creates the file, or brings it up to date, if need be.
    static func open(_ layout: Layout, in folder: String) async throws -> SQLiteDatabase {
        try SQLiteBackup.refuseIfUnfinished(folder)
        try Files.createFolder(folder)
        let database: SQLiteDatabase
        do {
            database = try SQLiteDatabase(path: "\(folder)/\(layout.fileName)", readers: layout.readers)
        } catch let error as StorageError where error.kind == .unavailable {
            // When two processes switch a new file to WAL at once, SQLite turns one away without waiting.
            try await Task.sleep(for: .milliseconds(Int.random(in: 100...500)))
            database = try SQLiteDatabase(path: "\(folder)/\(layout.fileName)", readers: layout.readers)
        }
        do {
            try await database.migrate(layout.migrations)
        } catch {
            await database.close()
            throw error
        }
        return database
    }

    init(path: String, readers count: Int) throws {
        // Mapping the file into memory halves the cost of a scan.
        let common: [SQL] = ["PRAGMA temp_store = MEMORY", "PRAGMA mmap_size = 1073741824"]
        let writer = try SQLiteConnection(path: path, settings: common + Self.writerSettings)
        let readers = try (0..<count).map { _ in
            try SQLiteConnection(path: path, settings: common + ["PRAGMA query_only = ON"])
        }
        let writing = try BlockingThread { [writes] in
            while let job = writes.take() { Self.commitGroup(startingWith: job, from: writes, on: writer) }
        }
        let reading = try readers.map { [reads] reader in
            try BlockingThread { while let job = reads.take() { Self.read(job, on: reader) } }
        }
        threads = reading + [writing]
    }

    func read<Value: Sendable>(_ body: @escaping @Sendable (any Connection) throws -> Value) async throws -> Value {
        try await Job.run(body, in: reads)
    }

    func write<Value: Sendable>(_ body: @escaping @Sendable (any Connection) throws -> Value) async throws -> Value {
        try await Job.run(body, in: writes)
    }

    func close() async {
        reads.close()
        writes.close()
        for thread in threads { await thread.join() }
    }

    private static func read(_ job: Job, on connection: SQLiteConnection) {
        do {
            try connection.execute("BEGIN")
            defer { try? connection.execute("ROLLBACK") }
            try job.work(connection)()
        } catch {
            job.fail(error)
        }
    }

    /// Nobody is answered before `COMMIT`: a full disk undoes savepoints that were already released, and a
    /// refusal may rest on an earlier write of the same group.
    private static func commitGroup(startingWith first: Job, from queue: JobQueue<Job>, on connection: SQLiteConnection)
    {
        var jobs = [first]
        do {
            try connection.execute("BEGIN IMMEDIATE")
            let deadline = ContinuousClock.now + groupTime
            var answers = [try runInSavepoint(first, on: connection)]
            while ContinuousClock.now < deadline, let job = queue.takeIfWaiting() {
                jobs.append(job)
                answers.append(try runInSavepoint(job, on: connection))
            }
            try connection.execute("COMMIT")
            for answer in answers { answer() }
        } catch {
            try? connection.execute("ROLLBACK")
            for job in jobs { job.fail(error) }
        }
    }

    /// Throws only if the whole group is lost.
    private static func runInSavepoint(_ job: Job, on connection: SQLiteConnection) throws -> Job.Answer {
        try connection.execute("SAVEPOINT job")
        let answer: Job.Answer
        do {
            answer = try job.work(connection)
        } catch  where connection.isInTransaction {
            try connection.execute("ROLLBACK TO job")
            answer = { job.fail(error) }
        }
        try connection.execute("RELEASE job")
        return answer
    }
}
