import ParseCore
import Platform

/// The config service's data: versions, which can only be appended, scheduled changes, and experiments.
package final class ConfigStorage: Sendable {
    let database: any Database
    private let restoreWatch = Locked<RestoreWatch?>(nil)

    init(database: any Database) { self.database = database }

    /// The `afterSave` calls on the config that wait for delivery.
    package var triggerOutbox: Outbox<TriggerOutbox> { Outbox(in: database) { TriggerOutbox(connection: $0) } }

    /// Runs `body` on one consistent state.
    package func read<Value: Sendable>(_ body: @escaping @Sendable (ConfigVersionStore) throws -> Value) async throws
        -> Value
    {
        try await database.read { try body(ConfigVersionStore(connection: $0)) }
    }

    /// Runs `body` as a transaction, and returns once that is on disk. `body` must have no other effects.
    package func write<Value: Sendable>(_ body: @escaping @Sendable (ConfigVersionStore) throws -> Value) async throws
        -> Value
    {
        try await database.write { connection in
            // Each version is made from the one before, so they can only be written in turn.
            try connection.lock([LockName("config")])
            return try body(ConfigVersionStore(connection: connection))
        }
    }

    /// A transaction that appends no version, and so need not wait for one. It locks the experiments that it changes.
    package func writeExperiments<Value: Sendable>(_ body: @escaping @Sendable (ConfigVersionStore) throws -> Value)
        async throws -> Value
    {
        try await database.write { try body(ConfigVersionStore(connection: $0)) }
    }

    /// From now on, `pauseScheduleIfRestored` notices a database that has been restored from a dump.
    package func watchForRestores(_ onRestore: @escaping @Sendable (_ pausedChanges: Int) -> Void) async throws {
        guard database is PostgresDatabase else { return }
        let watch = try await RestoreWatch(
            database: database, table: "config_version", pause: { try ScheduledChangeStore(connection: $0).pauseAll() },
            onRestore: onRestore)
        restoreWatch.withLock { $0 = watch }
    }

    /// Call it before scheduled changes are used. If the database has just been restored from a dump, it pauses them.
    package func pauseScheduleIfRestored() async throws { try await restoreWatch.current?.checkIfDue() }

    /// Pauses every scheduled change that waits, and returns how many there were.
    package func pauseSchedule() async throws -> Int { try await write { try $0.schedule.pauseAll() } }

    func close() async { await database.close() }
}
