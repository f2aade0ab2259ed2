import AnalyticsModel
import ParseAPI
import ParseCore
import Runtime
import ServiceCatalog
import Storage

extension Service {
    /// The installation registry, audiences, campaigns and their delivery.
    package static func push(_ settings: PushSettings, server: ServerContext, stores: Stores) throws -> Service {
        let storage = stores.push
        storage.setStatusFields { $0.statusFields }
        let findings = settings.credentialFindings(at: server.clock.now) + [PushSettings.timeZoneFinding]
        for finding in findings where finding.severity != .ok { Log.warning(finding.text) }
        let context = try PushContext(
            settings: settings, server: server, storage: storage, analytics: ReadOnlyAnalyticsStorage(stores.analytics))
        let schemas = SchemaRoutes(storage: storage, limits: settings.limits)
        let quietHoursRelease = QuietHoursRelease(context: context)
        let routes = [
            InstallationRoutes(
                storage: storage, behaviours: context.behaviours, limits: settings.limits,
                hasAppData: server.settings.appData != nil
            ).routes
                .scoped(to: .installations),
            AudienceRoutes(storage: storage, behaviours: context.behaviours, limits: settings.limits).routes,
            WebKeyRoutes(publicKey: settings.gateways.webCredential?.publicKey).routes,
            SubmitRoutes(context: context).routes,
            LaunchRoutes(context: context).routes,
            CampaignRoutes(context: context).routes,
            OutcomeRoutes(context: context).routes,
            WaitingRoutes(context: context).routes,
            PolicyRoutes(context: context, release: quietHoursRelease).routes,
            AutomationRoutes(context: context).routes,
            schemas.routes.map { $0.scoped(by: scopesOfCapturedClass) },
            stores.appData == nil ? [] : schemas.routesBesideAppData,
        ]
        let dispatchers: [Worker] = context.sendQueues.all.map { Dispatcher(queue: $0, context: context).run }
        let retention = Retention(
            storage: storage, period: settings.retention, periodOfOpens: .seconds(settings.eventRetentionDays * 86_400))
        let events = stores.analytics.automationEvents
        let eventIntake = OutboxWorker(from: events, to: AutomationEventConsumer(context: context))
        let goalEvents = stores.analytics.pushGoalEvents
        let goalIntake = OutboxWorker(from: goalEvents, to: GoalEventConsumer(storage: storage))
        let others: [Worker] = [
            AutomationWorker(context: context, events: events).run, GoalWorker(context: context).run,
            Planner(context: context).run, retention.run, schemas.worker,
            ClockCorrection(context: context).run, CampaignUpgradeWorker(storage: storage).run, quietHoursRelease.run,
            ReceiptWorker(context: context).run,
        ]
        let eventWriter = BuiltInEventWriter(storage: stores.analytics, limits: settings.limits)
        let afterSave = AfterSaveDelivery(
            for: .pushStatus, outbox: storage.triggerOutbox, hooks: ReadOnlyPushStorage(storage),
            webhooks: server.webhooks)
        let outboxWorkers: [Worker] = [
            afterSave.run,
            eventIntake.run,
            goalIntake.run,
            OutboxWorker(from: storage.countOutbox, to: PushCountExporter(writer: eventWriter)).run,
            OutboxWorker(from: stores.analytics.openReports, to: OpenCreditor(storage: storage)).run,
        ]
        var service = Service(
            routes: Array(routes.joined()).scoped(to: .push), workers: dispatchers + others + outboxWorkers,
            features: pushFeatures(hasCredentials: !settings.gateways.isEmpty),
            metrics: context.metrics + [
                AutomationMetrics(storage: storage, events: events).read,
                GoalMetrics(storage: storage, events: goalEvents).read,
            ])
        service.wakeups =
            [
                eventIntake.wakeup, goalIntake.wakeup, context.automationWakeup, context.goalWakeup,
                context.plannerWakeup,
            ] + context.sendQueues.all.map(\.wakeup)
        service.files = WebScripts.files(under: server.settings.mount)
        return service
    }

    /// A route that names a class lies in the scope of that class. The list of schemas holds only the installations'.
    private static func scopesOfCapturedClass(_ captures: [String]) -> [Scope] {
        guard let name = captures.first else { return [.installations] }
        guard let parseClass = ParseClass.builtIn(named: name) else { return [] }
        return [parseClass == .installation ? .installations : .push]
    }

    /// - Parameter hasCredentials: Whether any gateway has credentials, or nil if only another process knows.
    package static func pushFeatures(hasCredentials: Bool?) -> JSONObject {
        var push: JSONObject = [
            "immediatePush": true, "scheduledPush": true, "storedPushData": true, "pushAudiences": true,
            "localization": true,
        ]
        push["hasCredentials"] = hasCredentials.map(JSON.bool)
        return ["push": .object(push), "schemas": schemaFeatures]
    }

    private static let schemaFeatures: JSON = [
        // Parse Dashboard hides its whole data browser unless the first four are true.
        "addField": true, "removeField": true, "addClass": true, "removeClass": true, "clearAllDataFromClass": true,
        "exportClass": false, "editClassLevelPermissions": true, "editPointerPermissions": false,
    ]
}
