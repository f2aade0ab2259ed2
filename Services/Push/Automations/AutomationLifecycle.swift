import ParseCore
import Storage

/// Stores the changes to an automation, with what follows for its campaigns. It works inside its caller's transaction,
/// which must have locked the automation.
struct AutomationLifecycle {
    /// What one call of `alignCampaigns` has done.
    struct Alignment: Sendable {
        /// The pushes that this process should stop sending.
        var stoppedPushIds: Set<String> = []
        /// Where to go on; nil if no campaign is left.
        var cursor: Int64?
    }

    private static let campaignsPerWrite = 100
    private static let rowsPerWrite = 2000

    private let tables: PushTables
    private let limits: Limits

    init(_ tables: PushTables, limits: Limits) {
        self.tables = tables
        self.limits = limits
    }

    func redefine(_ stored: Automation, as validated: ValidatedAutomation) throws {
        var automation = stored
        automation.definition = validated.definition
        automation.updatedAt = tables.now
        let hasNewTrigger = validated.definition.trigger != stored.definition.trigger
        let hasNewPush = validated.definition.push != stored.definition.push
        if hasNewTrigger || hasNewPush { automation.error = nil }
        if let cron = validated.cron {
            // Local-time runs are made up to a day ahead, so they would go on sending what has been replaced.
            let replacesRuns =
                (try? CronTrigger(stored.definition.trigger))?.isLocal == true && (hasNewTrigger || hasNewPush)
            if replacesRuns { try cancelRuns(of: stored) }
            if hasNewTrigger || replacesRuns { automation.startSchedule(cron, at: tables.now) }
        }
        try measure(automation: automation.key, as: validated)
        try tables.automations.save(automation)
    }

    /// Starts the goal's results over, unless the push has kept its `goal` and its `holdout_percent`.
    ///
    /// A run that is being planned locks its campaign before the measurement, so call this after locking any campaign.
    func measure(automation key: Int64, as validated: ValidatedAutomation) throws {
        guard let push = validated.push else { return }
        let settings = push.measurementSettings
        guard try tables.goalMeasurements.lock(of: .automation(key))?.settings != settings else { return }
        try tables.goalMeasurements.remove(of: .automation(key))
        guard let settings, let goalKey = validated.goalKey else { return }
        try tables.goalMeasurements.insert(for: .automation(key), goal: goalKey, settings: settings)
    }

    /// Call `alignCampaigns` afterwards.
    func change(_ stored: Automation, to state: Automation.State) throws -> Automation {
        guard stored.state != state else { return stored }
        var automation = stored
        automation.state = state
        automation.updatedAt = tables.now
        if state == .active {
            automation.activeSince = tables.now
            // The runs that came up during the pause are passed over, and those that were made before it are not made again.
            if let next = stored.nextRunAt, let cron = try? CronTrigger(stored.definition.trigger) {
                automation.nextRunAt = cron.firstRun(startingAt: tables.now).map { max($0, next) }
            }
        }
        try tables.automations.save(automation)
        return automation
    }

    /// Pauses, resumes or cancels some of the automation's campaigns, as its state calls for.
    func alignCampaigns(of automation: Automation, after cursor: Int64) throws -> Alignment {
        let states: [Campaign.State] =
            switch automation.state {
            case .paused: [.scheduled, .running]
            case .deleted: [.scheduled, .running, .paused]
            // A run that has failed is an ordinary push, which can be resumed by itself.
            case .active: automation.definition.event == nil ? [.paused] : [.paused, .failed]
            }
        let keys = try tables.automationCampaigns.keys(
            automation: automation.key, in: states, after: cursor, limit: Self.campaignsPerWrite)
        var alignment = Alignment(cursor: keys.count == Self.campaignsPerWrite ? keys.last : nil)
        let lifecycle = CampaignLifecycle(tables)
        for key in keys {
            guard let campaign = try tables.campaigns.lock(key: key),
                let stored = try tables.campaigns.request(key: key)
            else { continue }
            switch automation.state {
            case .active: _ = try lifecycle.resume(campaign, request: try PushRequest(stored, limits: limits))
            case .paused: _ = try lifecycle.pause(campaign)
            case .deleted: try lifecycle.cancel(campaign, reason: "Cancelled")
            }
            if automation.state != .active { alignment.stoppedPushIds.insert(stored.objectId) }
        }
        return alignment
    }

    /// Removes a part of what a deleted automation has left, and in the end its own row.
    func removeSome(of automation: Automation) throws {
        guard try alignCampaigns(of: automation, after: 0).cursor == nil,
            try !tables.automationDevices.deleteSome(automation: automation.key, limit: Self.rowsPerWrite),
            try !tables.goalMembers.deleteSome(automation: automation.key, limit: Self.rowsPerWrite)
        else { return }
        try tables.automations.delete(key: automation.key)
    }

    private func cancelRuns(of automation: Automation) throws {
        let keys = try tables.automationCampaigns.keys(
            automation: automation.key, in: [.scheduled, .running, .paused], after: 0, limit: .max)
        for key in keys {
            guard let campaign = try tables.campaigns.lock(key: key) else { continue }
            try CampaignLifecycle(tables).cancel(campaign, reason: "Replaced")
        }
    }
}
