import ParseCore

/// The analytics service's database: raw events, and the counts that outlive them.
package final class AnalyticsStorage: Sendable {
    private let database: any Database
    /// Whether several transactions write at once, as in PostgreSQL.
    package let hasConcurrentWriters: Bool

    init(database: any Database, hasConcurrentWriters: Bool) {
        self.database = database
        self.hasConcurrentWriters = hasConcurrentWriters
    }

    /// The opens that the push service has yet to credit.
    package var openReports: Outbox<OpenReportOutbox> { Outbox(in: database) { OpenReportOutbox(connection: $0) } }

    /// The events that the push service's automations have yet to act on.
    package var automationEvents: Outbox<AutomationEventOutbox> {
        Outbox(in: database) { AutomationEventOutbox(connection: $0) }
    }

    /// The events that the push service has yet to count towards its goals.
    package var pushGoalEvents: Outbox<TrackedEventOutbox> { Outbox(in: database) { .forPushGoals($0) } }

    /// The events that the config service has yet to count in its experiments.
    package var configExperimentEvents: Outbox<TrackedEventOutbox> {
        Outbox(in: database) { .forConfigExperiments($0) }
    }

    /// Runs `body` on one consistent state.
    package func read<Value: Sendable>(_ body: @escaping @Sendable (AnalyticsTables) throws -> Value) async throws
        -> Value
    {
        try await database.read { try body(AnalyticsTables(connection: $0)) }
    }

    /// Runs `body` as a transaction, and returns once that is on disk. `body` must have no other effects.
    package func write<Value: Sendable>(_ body: @escaping @Sendable (AnalyticsTables) throws -> Value) async throws
        -> Value
    {
        try await database.write { try body(AnalyticsTables(connection: $0)) }
    }

    package func close() async { await database.close() }
}

/// The analytics service's tables, inside one transaction.
package struct AnalyticsTables {
    let connection: any Connection

    /// The database's clock.
    package var now: Timestamp { connection.now }
    package var hasConcurrentWriters: Bool { connection.dialect.hasLocks }

    package var events: EventStore { EventStore(connection: connection) }
    package var partitions: EventPartitionStore { EventPartitionStore(connection: connection) }
    package var names: EventNameStore { EventNameStore(connection: connection) }
    package var rollups: RollupStore { RollupStore(connection: connection) }
    package var rollupDeltas: RollupDeltaStore { RollupDeltaStore(connection: connection) }
    package var valueCounts: ValueCountStore { ValueCountStore(connection: connection) }
    package var visitorCounts: VisitorCountStore { VisitorCountStore(connection: connection) }
    package var visitors: VisitorStore { VisitorStore(connection: connection) }
    package var openReports: OpenReportOutbox { OpenReportOutbox(connection: connection) }
    package var automationEvents: AutomationEventOutbox { AutomationEventOutbox(connection: connection) }
    package var pushGoalEvents: TrackedEventOutbox { .forPushGoals(connection) }
    package var configExperimentEvents: TrackedEventOutbox { .forConfigExperiments(connection) }
    package var views: SavedViewStore { SavedViewStore(connection: connection) }
    package var requestIds: RequestIdStore { RequestIdStore(connection: connection) }

    /// Returns whether any delta has yet to be folded.
    package func hasDeltas() throws -> Bool {
        let anyId: SQL = """
            SELECT coalesce(
                (SELECT max(id) FROM rollup_delta), (SELECT max(id) FROM visitor_delta), (SELECT max(id) FROM sum_delta))
            """
        return try connection.integer(anyId) != nil
    }

    /// Takes the right to fold deltas into the counts. Returns false if another transaction has it.
    package func tryLockCounts() throws -> Bool { try connection.tryLock(LockName("event counts")) }

    /// Takes the right to remove old rows. Returns false if another transaction has it.
    package func tryLockCleanup() throws -> Bool { try connection.tryLock(LockName("event cleanup")) }

    /// Runs `body`, and throws `LockIsBusy` if one of its statements waits longer than `timeout` for a lock.
    package func withLockTimeout<Value>(_ timeout: Duration, _ body: () throws -> Value) throws -> Value {
        try connection.withLockTimeout(timeout, body)
    }
}
