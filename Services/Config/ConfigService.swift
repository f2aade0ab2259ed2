import ParseAPI
import ParseCore
import Platform
import Runtime
import ServiceCatalog
import Storage

extension Service {
    /// Parse's config, with immutable versions, rules, scheduled changes, experiments and OpenFeature.
    package static func config(server: ServerContext, stores: Stores) async throws -> Service {
        let limits = server.settings.limits
        let webhooks = server.webhooks
        let push = ReadOnlyPushStorage(stores.push)
        let config = try await LiveConfig(
            storage: stores.config, pushStorage: push, clock: stores.clock, limits: limits)
        let publisher = Publisher(config: config, storage: stores.config, hooks: push, webhooks: webhooks)
        let afterSave = AfterSaveDelivery(
            for: .config, outbox: stores.config.triggerOutbox, hooks: push,
            webhooks: webhooks)
        let scheduler = ChangeScheduler(config: config, publisher: publisher, storage: stores.config, limits: limits)

        let experimentGuard = ExperimentGuard(
            wakeup: Wakeup(), config: config, publisher: publisher, storage: stores.config, limits: limits)
        let counter = ExperimentCounter(storage: stores.config, guardWakeup: experimentGuard.wakeup)
        let reads = ReadRecorder(counter: counter, pushStorage: push)
        let events = OutboxWorker(
            from: stores.analytics.configExperimentEvents,
            to: ExperimentEventConsumer(counter: counter, storage: stores.config, pushStorage: push))
        let cleanup = ExperimentCleanup(config: config, storage: stores.config, clock: stores.clock)

        let routes = [
            ConfigRoutes(config: config, reads: reads, publisher: publisher, limits: limits).routes,
            HistoryRoutes(publisher: publisher, storage: stores.config, limits: limits).routes,
            OpenFeatureRoutes(config: config, reads: reads, limits: limits).routes,
            ScheduleRoutes(config: config, storage: stores.config, schedulerWakeup: scheduler.wakeup, limits: limits)
                .routes,
            ExperimentRoutes(config: config, publisher: publisher, storage: stores.config, limits: limits).routes,
        ]
        let metrics = ConfigMetrics(
            config: config, reads: reads, storage: stores.config, events: stores.analytics.configExperimentEvents,
            clock: stores.clock)
        var service = Service(
            routes: routes.flatMap(\.self).scoped(to: .config),
            workers: [
                config.followOtherWriters, config.streams.sendHeartbeats, afterSave.run, scheduler.run, reads.run,
                events.run, experimentGuard.run, cleanup.run,
            ],
            features: configFeatures,
            metrics: metrics.sources)
        service.wakeups = [scheduler.wakeup, events.wakeup, experimentGuard.wakeup, cleanup.wakeup]
        service.shutdownSteps = [reads.finish]
        return service
    }

    /// Its part of `features` in `/serverInfo`, which is reported even if it runs in another process.
    package static let configFeatures: JSONObject = [
        "globalConfig": ["create": true, "read": true, "update": true, "delete": true]
    ]
}
