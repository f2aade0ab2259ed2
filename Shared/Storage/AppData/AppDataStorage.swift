import ParseCore
import Platform

/// The settings that change what the data service's database holds or shows.
package struct AppDataOptions: Sendable {
    package var allowsClientClassCreation = false
    /// Whether a class can be subscribed to, so that its writes must be recorded.
    package var isLiveClass: @Sendable (ParseClass) -> Bool = { _ in false }

    package init() {}
}

/// The data service's database: the app's own classes, its users and its files.
package final class AppDataStorage: Sendable {
    private let database: any Database
    private let options: AppDataOptions
    private let schemaCache = SchemaCache([:])
    /// Nil unless a server writes to it in SQLite.
    private let disk: DataDisk?
    package let abandonedClaims = AbandonedClaims()
    package let largeReads = FairQueue()
    package let largeWrites = FairQueue()
    package let rowChangeSignal = RowChangeSignal()

    init(database: any Database, options: AppDataOptions, disk: DataDisk? = nil) {
        self.database = database
        self.options = options
        self.disk = disk
    }

    /// Runs `body` on one consistent state.
    package func read<Value: Sendable>(_ body: @escaping @Sendable (AppDataTables) throws -> Value) async throws
        -> Value
    {
        try await database.read { try body(self.tables(on: $0)) }
    }

    /// Runs `body` as a transaction, and returns once that is on disk. `body` must have no other effects.
    package func write<Value: Sendable>(_ body: @escaping @Sendable (AppDataTables) throws -> Value) async throws
        -> Value
    {
        try await rowChangeSignal.signalling { try await database.write { try body(self.tables(on: $0)) } }
    }

    package func close() async { await database.close() }

    private func tables(on connection: any Connection) -> AppDataTables {
        AppDataTables(
            connection: connection, schemaCache: schemaCache, options: options, disk: disk,
            rowChangeSignal: rowChangeSignal)
    }
}

extension AppDataStorage: ObjectStorage {
    package func readObjects<Value: Sendable>(_ body: @escaping @Sendable (any ObjectTables) throws -> Value)
        async throws -> Value
    {
        try await read(body)
    }

    package func writeObjects<Value: Sendable>(_ body: @escaping @Sendable (any ObjectTables) throws -> Value)
        async throws -> Value
    {
        try await write(body)
    }
}
