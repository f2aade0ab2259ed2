import AnalyticsModel
import ParseCore
import Storage

extension ExperimentState {
    /// The `experiment` of a push's report.
    ///
    /// - Parameter goal: If given, the arms are compared by conversions, and not by opens.
    func report(counts: DeliveryCounts, goal: GoalReport? = nil, endedAt: Timestamp?, now: Timestamp) -> JSON {
        let a = ArmResults(of: .a, counts: counts, goal: goal)
        let b = ArmResults(of: .b, counts: counts, goal: goal)
        let comparison = RateComparison(a: a.conversionRate ?? a.openRate, b: b.conversionRate ?? b.openRate)
        let comparableAt = comparableAt(endedAt: endedAt, goal: goal)
        let isTooEarly = secondsUntilComparable != nil && (comparableAt.map { now < $0 } ?? true)
        let winner = isTooEarly ? nil : comparison.winner.map { $0 == .a ? Arm.a : .b }
        var report: JSONObject = [
            "a": a.json, "b": b.json, "launchGroup": JSON(split.held), "measure": goal == nil ? "opens" : "goal",
            "difference": .object(comparison.json),
            "winner": winner.map { .string($0.name) } ?? .null,
            "unevenArms": .bool(comparison.hasUnevenGroups),
        ]
        if isTooEarly { report["comparableAt"] = comparableAt.map { .string($0.iso) } ?? .null }
        switch launch {
        case .pending: break
        case .launched(let arm, let pushId): report["launch"] = ["arm": .string(arm.name), "pushId": .string(pushId)]
        case .cancelled(let reason): report["launch"] = ["cancelReason": .string(reason)]
        }
        return .object(report)
    }

    /// Opens die down within a day, but conversions can come until the windows close.
    private func comparableAt(endedAt: Timestamp?, goal: GoalReport?) -> Timestamp? {
        guard let seconds = secondsUntilComparable, let endedAt else { return nil }
        let afterWait = endedAt + .seconds(seconds)
        guard let closesAt = goal?.finalAt else { return afterWait }
        return seconds < Experiment.maxSecondsUntilComparable ? min(afterWait, closesAt) : closesAt
    }
}

/// What one arm's devices have done.
private struct ArmResults {
    private let counts: DeliveryCounts.Counts
    private let goal: GoalResult?

    init(of arm: Arm, counts: DeliveryCounts, goal: GoalReport?) {
        self.counts = counts.byArm[arm] ?? DeliveryCounts.Counts()
        self.goal = goal?[GoalGroup(targetedIn: arm)]
    }

    var openRate: Rate { Rate(counts.opened, of: counts.sent) }

    /// A device can convert without having got the push, so those that failed stay in the arm.
    var conversionRate: Rate? { goal.map { Rate($0.converted, of: counts.targeted) } }

    var json: JSON {
        var json: JSONObject = [
            "targeted": JSON(counts.targeted), "sent": JSON(counts.sent), "opened": JSON(counts.opened),
            "openRate": .number(openRate.value),
        ]
        json["converted"] = goal.map { JSON($0.converted) }
        json["sum"] = goal?.sum.json
        json["conversionRate"] = conversionRate.map { .number($0.value) }
        return .object(json)
    }
}
