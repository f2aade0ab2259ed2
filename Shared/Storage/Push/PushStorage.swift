import ParseCore
import Platform

/// The push service's data: installations, audiences and campaigns.
package final class PushStorage: Sendable {
    private let database: any Database
    private let schemaCache = SchemaCache([:])
    private let processId = Int64.random(in: 1 ... .max)
    /// Nil unless a server writes to it in SQLite.
    private let disk: DataDisk?
    package let abandonedClaims = AbandonedClaims()
    package let largeReads = FairQueue()
    package let largeWrites = FairQueue()
    private let statusFields = Locked<StatusFields>({ _ in [:] })
    private let restoreWatch = Locked<RestoreWatch?>(nil)

    init(database: any Database, disk: DataDisk? = nil) {
        self.database = database
        self.disk = disk
    }

    /// The `afterSave` calls on `_PushStatus` that wait for delivery.
    package var triggerOutbox: Outbox<TriggerOutbox> { Outbox(in: database) { TriggerOutbox(connection: $0) } }

    /// The counts of sends and opens that analytics has yet to get.
    package var countOutbox: Outbox<CountOutbox> { Outbox(in: database) { CountOutbox(connection: $0) } }

    /// Runs `body` on one consistent state.
    package func read<Value: Sendable>(_ body: @escaping @Sendable (PushTables) throws -> Value) async throws -> Value {
        try await database.read { try body(self.tables(on: $0)) }
    }

    /// Runs `body` as a transaction, and returns once that is on disk. `body` must have no other effects.
    package func write<Value: Sendable>(_ body: @escaping @Sendable (PushTables) throws -> Value) async throws -> Value
    {
        try await database.write { try body(self.tables(on: $0)) }
    }

    /// A write to campaigns. If the database has just been restored from a dump, its pushes are paused first.
    ///
    /// - Parameter isHighPriority: For sending a push to one person, which must not fall behind a flood of other writes.
    package func writeCampaigns<Value: Sendable>(
        isHighPriority: Bool = false, _ body: @escaping @Sendable (PushTables) throws -> Value
    ) async throws -> Value {
        try await restoreWatch.current?.checkIfDue()
        return try await database.write(isHighPriority: isHighPriority) { try body(self.tables(on: $0)) }
    }

    /// A write beside which no other runs, in any process.
    func writeExclusively<Value: Sendable>(_ body: @escaping @Sendable (PushTables) throws -> Value) async throws
        -> Value
    {
        try await database.writeExclusively { try body(self.tables(on: $0)) }
    }

    /// From now on, a database that turns out to be a restored dump has its unfinished pushes paused.
    package func watchForRestores(_ onRestore: @escaping @Sendable (_ pausedPushes: Int) -> Void) async throws {
        guard database is PostgresDatabase else { return }
        let watch = try await RestoreWatch(
            database: database, table: "campaign", pause: { try $0.pauseAllCampaigns() }, onRestore: onRestore)
        restoreWatch.withLock { $0 = watch }
    }

    /// Gives `_PushStatus` rows their live fields from now on. A service that may read or query that class calls this
    /// when it is built.
    package func setStatusFields(_ fields: @escaping StatusFields) { statusFields.withLock { $0 = fields } }

    package func close() async { await database.close() }

    private func tables(on connection: any Connection) -> PushTables {
        PushTables(
            connection: connection, schemaCache: schemaCache, statusFields: statusFields, processId: processId,
            disk: disk)
    }
}

/// The stores, inside one transaction.
package struct PushTables {
    let connection: any Connection
    let schemaCache: SchemaCache
    let statusFields: Locked<StatusFields>
    /// Tells this process from the others on the database.
    let processId: Int64
    var disk: DataDisk?
    package var workBudget: WorkBudget?

    /// The database's clock.
    package var now: Timestamp { connection.now }

    /// Whether each statement with a result costs a round trip, as in PostgreSQL.
    package var isRemote: Bool { connection.dialect.hasArrays }

    package var schemas: SchemaStore { SchemaStore(connection: connection, cache: schemaCache) }
    package var requestIds: RequestIdStore { RequestIdStore(connection: connection) }
    package var hooks: HookStore { HookStore(connection: connection) }
    package var triggerOutbox: TriggerOutbox { TriggerOutbox(connection: connection) }
    package var campaigns: CampaignStore { CampaignStore(connection: connection, processId: processId) }
    package var chunks: ChunkStore { ChunkStore(connection: connection) }
    package var pushHashes: PushHashStore { PushHashStore(connection: connection) }
    package var countOutbox: CountOutbox { CountOutbox(connection: connection) }
    package var queueEntries: CampaignQueueStore { CampaignQueueStore(connection: connection, processId: processId) }
    package var gatewayStates: GatewayStateStore { GatewayStateStore(connection: connection) }
    package var backlog: BacklogStore { BacklogStore(connection: connection) }
    var liveStatuses: LiveStatuses { LiveStatuses(campaigns: campaigns, fields: statusFields.current) }
}
