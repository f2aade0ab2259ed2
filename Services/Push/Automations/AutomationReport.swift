import ParseCore
import Storage

/// An automation with its totals, as `GET /automations/:id` gives it.
struct AutomationReport: Sendable {
    let automation: Automation
    let counts: AutomationCounts
    private let goal: JSON?
    private let latestCampaign: Campaign?
    /// Nil if that campaign sends an event's pushes.
    private let latestPushId: String?

    /// The reports of the automations, in their order.
    static func all(of automations: [Automation], in tables: PushTables) throws -> [AutomationReport] {
        guard !automations.isEmpty else { return [] }
        let counts = try tables.automationCounts.find(automations: automations.map(\.key))
        let latestKeys = try tables.automationCampaigns.latest(1, automations: automations.map(\.key)).map(\.first)
        let campaigns = try tables.campaigns.find(keys: latestKeys.compactMap(\.self))
        let statuses = try tables.objects(.pushStatus).find(keys: latestKeys.compactMap(\.self))
        let goals = try GoalReport.all(
            of: try tables.goalMeasurements.find(automations: automations.map(\.key)), in: tables)
        let now = tables.now
        return zip(automations, latestKeys).map { automation, latest in
            AutomationReport(
                automation: automation, counts: counts[automation.key] ?? AutomationCounts(),
                goal: goals[.automation(automation.key)]?.json(at: now),
                latestCampaign: latest.flatMap { campaigns[$0] },
                latestPushId: statuses.first { $0.key == latest }?.object.objectId)
        }
    }

    var json: JSON {
        let definition = automation.definition
        var report: JSONObject = [
            "objectId": .string(automation.objectId), "name": definition.name.map(JSON.string) ?? .null,
            "state": .string(automation.state.rawValue), "trigger": .object(definition.trigger),
            "push": .object(definition.push), "createdAt": .string(automation.createdAt.iso),
            "updatedAt": .string(automation.updatedAt.iso), "entered": JSON(counts.total(.entered)),
            "waiting": JSON(counts.waiting), "cancelled": JSON(counts.total(.cancelled)),
            "skipped": JSON(
                counts: counts.byReason(.skipped).merging(counts.byReason(.skippedRuns), uniquingKeysWith: +)),
            "sent": JSON(counts.total(.sent)), "failed": JSON(counts.total(.failed)),
            "reasons": JSON(counts: counts.byReason(.failed).filter { !$0.key.isEmpty }),
            "opened": JSON(counts.total(.opened)),
        ]
        if definition.event == nil {
            report["nextAt"] = automation.state == .active ? automation.nextRunAt.map { .string($0.iso) } : nil
            report["runs"] = JSON(counts.total(.runs))
            report["lastPushId"] = latestPushId.map(JSON.string)
        } else {
            report["restarted"] = JSON(counts.total(.restarted))
            report["ignored"] = JSON(counts: counts.byReason(.ignored))
        }
        report["goal"] = goal
        report["error"] = (automation.error ?? latestCampaign?.errorMessage).map(JSON.string)
        return .object(report)
    }
}

extension AutomationCounts {
    /// Derived and not stored, so that the parts always add up to `entered`.
    var waiting: Int { [Kind.cancelled, .skipped, .sent, .failed].reduce(total(.entered)) { $0 &- total($1) } }
}
