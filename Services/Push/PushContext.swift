import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// What the push service's routes and workers share.
final class PushContext: Sendable {
    let settings: PushSettings
    let server: ServerContext
    let storage: PushStorage
    let behaviours: Behaviours
    let clock: WallClock
    let gateways: Gateways
    let credentials: CredentialsReloader
    let preparedCampaigns: PreparedCampaignCache
    let sendQueues: SendQueues
    let batchSenders = ActiveBatchSenders()
    let resultCounts: SendResultCounts
    /// What the sending policy has done in this process.
    let policyActions = Locked(PolicyActions())
    /// Wakes the planner when a campaign may have become due for planning.
    let plannerWakeup = Wakeup()
    /// Wakes the `AutomationWorker` when an automation may have something to do.
    let automationWakeup = Wakeup()
    /// Wakes the `GoalWorker` when a goal has been added.
    let goalWakeup = Wakeup()

    init(settings: PushSettings, server: ServerContext, storage: PushStorage, analytics: ReadOnlyAnalyticsStorage)
        throws
    {
        self.server = server
        clock = server.clock
        self.settings = settings
        self.storage = storage
        behaviours = Behaviours(storage: storage, analytics: analytics, retentionDays: settings.eventRetentionDays)
        gateways = try Gateways(settings, clock: clock)
        credentials = CredentialsReloader(gateways: gateways)
        preparedCampaigns = PreparedCampaignCache(limits: settings.limits)
        sendQueues = SendQueues(gateways: settings.gateways.kinds, window: settings.sendWindow)
        resultCounts = SendResultCounts(gateways: settings.gateways.kinds)
    }

    var limits: Limits { settings.limits }

    func search(isAwaited: Bool = true) -> Search {
        Search(
            storage, externalClasses: server.externalClasses, behaviours: behaviours, limits: limits,
            isAwaited: isAwaited)
    }
}
