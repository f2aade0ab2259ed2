import ParseCore

/// The databases of one app. Each service has its own, so that one's writes never wait for another's.
///
/// A service's factory picks from this its own storage, and at most a read-only view or an `Outbox` of
/// another's. Only what spans the services keeps more: the health check, the front door (which stores the webhooks in
/// push's database), and import and export.
///
/// Any executable can run alone, so three pieces of an owner's code also run in other services' processes:
/// - `DatabaseSetUp` creates and migrates all the databases, in whichever process starts first.
/// - `BuiltInEventWriter` stores the counts of requests and pushes, whether or not analytics is running.
/// - `Service.privacy` runs every service's `PersonalDataHolder`, in the process that serves analytics.
package struct Stores: Sendable {
    package let push: PushStorage
    package let config: ConfigStorage
    package let analytics: AnalyticsStorage
    /// Nil unless the setting `appData` is on.
    package let appData: AppDataStorage?
    package let clock: WallClock
    /// Nil for PostgreSQL.
    package let disk: DataDisk?

    /// Opens the databases, and creates or migrates them if need be.
    ///
    /// - Parameter options: Without them, the database of app data is neither opened nor created.
    package init(_ location: DataLocation, clock: WallClock = .system, appData options: AppDataOptions? = nil)
        async throws
    {
        let setUp = DatabaseSetUp(location: location, clock: clock, includesAppData: options != nil)
        let databases = try await setUp.openAll()
        self.clock = clock
        disk = location.folder.map(DataDisk.init)
        push = PushStorage(database: databases.push, disk: disk)
        config = ConfigStorage(database: databases.config)
        analytics = AnalyticsStorage(database: databases.analytics, hasConcurrentWriters: location.folder == nil)
        if let database = databases.appData, let options {
            appData = AppDataStorage(database: database, options: options, disk: disk)
        } else {
            appData = nil
        }
        do {
            try await push.repairInstallations()
        } catch {
            await close()
            throw error
        }
    }

    /// Throws unless every database answers.
    package func ping() async throws {
        try await withDatabaseDeadline {
            _ = try await push.read { try $0.installations.highestKey() }
            _ = try await config.read { try $0.newestNumber() }
            _ = try await analytics.read { try $0.events.horizon() }
            _ = try await appData?.read { try $0.objects(.user).highestKey() }
        }
    }

    package func close() async {
        await push.close()
        await config.close()
        await analytics.close()
        await appData?.close()
    }
}
