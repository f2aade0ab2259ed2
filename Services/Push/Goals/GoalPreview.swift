import AnalyticsModel
import ParseCore
import Storage

/// What a preview adds for a goal and a holdout.
struct GoalPreview {
    private let request: PushRequest
    private let audienceSize: Int
    private let retention: Duration
    private var isEventUnknown = false
    /// Nil without a goal.
    private(set) var sampleSize: SampleSize?

    init(of request: PushRequest, audienceSize: Int, context: PushContext) async throws {
        self.request = request
        self.audienceSize = audienceSize
        retention = context.settings.retention
        guard let goal = request.goal else { return }
        sampleSize = SampleSize(baseline: try await context.storage.read { try Self.recentRate(of: goal, in: $0) })
        isEventUnknown = try await !context.behaviours.unknownEvents(among: [goal.event.name]).isEmpty
    }

    var heldOut: Int { Int((Double(audienceSize) * (request.holdoutPercent ?? 0) / 100).rounded()) }

    var fields: JSONObject {
        var fields = JSONObject()
        if request.holdoutPercent != nil { fields["holdout"] = JSON(heldOut) }
        if request.goal != nil { fields["recommendedHoldoutPercent"] = recommendedPercent.map { JSON($0) } ?? .null }
        return fields
    }

    var warnings: [String] {
        guard let goal = request.goal else {
            return request.holdoutPercent == nil ? [] : ["The holdout has no goal, so nothing will be compared."]
        }
        var warnings: [String] = []
        if isEventUnknown {
            warnings.append(
                "The goal is the event \(goal.event.name.quoted), which nobody has sent. Check its spelling.")
        }
        if let percent = request.holdoutPercent, !isEnough(holdoutPercent: percent) {
            let advice = recommendedPercent.map { "That takes \($0) %." } ?? "That takes a larger audience."
            warnings.append(
                "The holdout gets about \(heldOut) devices, too few to detect a 20 % higher conversion rate. \(advice)")
        }
        if let rate = request.rate, .seconds(Double(audienceSize - heldOut) / rate) > goal.length {
            warnings.append("At this rate, some devices get the push only after their goal's window has ended.")
        }
        if goal.length > retention {
            warnings.append("pushRetentionDays removes the push and its results before the goal's window has ended.")
        }
        return warnings
    }

    private var recommendedPercent: Int? { (1...50).first { isEnough(holdoutPercent: Double($0)) } }

    private func isEnough(holdoutPercent: Double) -> Bool {
        let holdout = Double(audienceSize) * holdoutPercent / 100
        let targeted = (Double(audienceSize) - holdout) * (request.experiment?.percent ?? 100) / 100
        return holdout >= 1 && sampleSize?.isEnough(baselineSize: holdout, betterSize: targeted) == true
    }

    /// How often the targeted devices of the latest pushes with this goal have converted.
    private static func recentRate(of goal: Goal, in tables: PushTables) throws -> Rate {
        var rate = Rate(0, of: 0)
        guard let key = try tables.goals.find(goal.event.definition)?.key else { return rate }
        let measurements = try tables.goalMeasurements.latestClosed(goal: key, limit: 200)
        for report in try GoalReport.all(of: measurements, in: tables).values {
            rate.successes += report.targeted.converted
            rate.devices += report.measurement.targetedDevices
        }
        return rate
    }
}
