import Platform

/// Notices that a PostgreSQL database was restored from a dump, and pauses one service's unfinished work, since that may
/// have been done after the dump was made.
///
/// The table `storage_origin` says where the data was last served. A dump carries that row to a place with other
/// ids. A standby is a copy of the very files, so it has the same ones.
final class RestoreWatch: Sendable {
    /// Less than any restore takes, so one under a running server is seen before anything is sent.
    private static let interval = Duration.milliseconds(100)

    private let database: any Database
    private let table: String
    private let pause: @Sendable (any Connection) throws -> Int
    private let onRestore: @Sendable (_ paused: Int) -> Void
    private let checkedAt = Locked(ContinuousClock.now)

    /// - Parameters:
    ///   - table: One of the service's tables, which a restore would make anew.
    ///   - pause: Pauses the work, and returns how much there was.
    init(
        database: any Database, table: String, pause: @escaping @Sendable (any Connection) throws -> Int,
        onRestore: @escaping @Sendable (_ paused: Int) -> Void
    ) async throws {
        self.database = database
        self.table = table
        self.pause = pause
        self.onRestore = onRestore
        if try await !database.read({ try Origin(of: table, on: $0).isHere }) { try await recordOrigin() }
    }

    func checkIfDue() async throws {
        let now = ContinuousClock.now
        guard now - checkedAt.current >= Self.interval else { return }
        let origin = try await database.read { [table] in try Origin(of: table, on: $0) }
        guard !origin.stored.isEmpty else { throw StorageError(.unavailable, "The database is being restored.") }
        if !origin.isHere { try await recordOrigin() }
        checkedAt.withLock { $0 = now }
    }

    /// Records this database as the origin, and pauses the work if the data came from another.
    private func recordOrigin() async throws {
        let paused: Int? = try await database.writeExclusively { [table, pause] connection in
            let origin = try Origin(of: table, on: connection)
            try connection.execute("DELETE FROM storage_origin")
            try connection.execute("INSERT INTO storage_origin VALUES (\(origin.current))")
            return origin.stored.isEmpty || origin.isHere ? nil : try pause(connection)
        }
        if let paused { onRestore(paused) }
    }
}

/// Where the data was last served, and where it is now.
private struct Origin {
    /// Empty until a server has been started on the data.
    let stored: [String]
    /// The ids of the cluster, the database and a table.
    let current: String

    init(of table: String, on connection: any Connection) throws {
        let sql: SQL = """
            SELECT concat_ws(' ', system_identifier, pg_database.oid, to_regclass('\(SQL(identifier: table))')::oid)
            FROM pg_control_system(), pg_database WHERE datname = current_database()
            """
        current = try connection.text(sql) ?? ""
        stored = try connection.rows("SELECT fingerprint FROM storage_origin") { $0.text("fingerprint") }
    }

    var isHere: Bool { stored == [current] }
}
