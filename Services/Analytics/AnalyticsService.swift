import ParseAPI
import ParseCore
import Runtime
import ServiceCatalog
import Storage

/// The analytics service's own settings.
package struct AnalyticsSettings: Sendable {
    let limits: Limits
    /// How long a raw event is kept.
    let retention: Duration

    package init(_ settings: Settings) throws(UsageError) {
        limits = settings.limits
        retention = .seconds(try settings.eventRetentionDays() * 86_400)
    }
}

extension Service {
    /// Events, and the reports on them.
    package static func analytics(_ settings: AnalyticsSettings, stores: Stores) -> Service {
        let storage = stores.analytics
        let limits = settings.limits
        let queue = EventQueue(
            storage: storage, pushStorage: ReadOnlyPushStorage(stores.push),
            configStorage: ReadOnlyConfigStorage(stores.config), limits: limits,
            refusedDiskUses: { try await stores.refusedDiskUses(limits: limits) })
        let cleanup = EventCleanup(storage: storage, retention: settings.retention)
        let partitions = PartitionWorker(storage: storage, schedule: PartitionSchedule(retention: settings.retention))
        let failures = IngestFailureCounter()
        let backfill = SumBackfill(storage: storage, limits: limits)
        let limiter = ReportLimiter()
        let routes = [
            IngestRoutes(queue: queue, settings: settings).routes.map(failures.watching),
            EventRoutes(storage: storage, limits: limits, cleanup: cleanup).routes,
            SeriesRoutes(storage: storage, limits: limits, limiter: limiter, backfill: backfill).routes,
            VisitorRoutes(storage: storage, limits: limits, limiter: limiter).routes,
            FunnelRoutes(storage: storage, limits: limits, limiter: limiter).routes,
            DeviceEventRoutes(storage: storage, pushStorage: ReadOnlyPushStorage(stores.push)).routes,
        ]
        return Service(
            routes: Array(routes.joined()).scoped(to: .analytics),
            workers: [cleanup.run, partitions.run, backfill.run, DeltaWorker(storage: storage, limits: limits).run],
            metrics: [{ failures.metrics() }]
        )
    }
}
