import AnalyticsModel
import ParseCore
import Storage

/// A measurement with its results: the `goal` of a push's or an automation's report.
struct GoalReport: Sendable {
    let measurement: GoalMeasurement
    private let results: [GoalGroup: GoalResult]

    /// The reports of the measurements, by their owners.
    static func all(of measurements: [GoalMeasurement], in tables: PushTables) throws -> [GoalMeasurement.Owner: Self] {
        let results = try tables.goalResults.find(measurements: measurements.map(\.key))
        let reports = measurements.map { ($0.owner, GoalReport(measurement: $0, results: results[$0.key] ?? [:])) }
        return Dictionary(reports) { first, _ in first }
    }

    subscript(group: GoalGroup) -> GoalResult { results[group] ?? GoalResult() }

    /// In an experiment, both arms together.
    var targeted: GoalResult {
        [GoalGroup.targeted, .armA, .armB].reduce(into: GoalResult()) { $0.add(self[$1]) }
    }

    /// When the last window ends, or nil while more may be added.
    var finalAt: Timestamp? { measurement.isEnrolling ? nil : measurement.closesAt }

    func json(at now: Timestamp) -> JSON {
        func group(_ result: GoalResult, devices: Int) -> JSON {
            ["devices": JSON(devices), "converted": JSON(result.converted), "sum": result.sum.json]
        }
        var json: JSONObject = [
            "definition": measurement.settings["goal"] ?? .null,
            "targeted": group(targeted, devices: measurement.targetedDevices),
            "holdout": group(self[.holdout], devices: measurement.holdoutDevices),
            "lift": holdoutPercent > 0 ? .object(comparison.json) : .null, "verdict": .string(verdict), "extra": extra,
            "open": .bool(measurement.isEnrolling || measurement.closesAt.map { now <= $0 } == true),
            "closesAt": measurement.closesAt.map { .string($0.iso) } ?? .null,
        ]
        if isOfAutomation { json["since"] = .string(measurement.createdAt.iso) }
        return .object(json)
    }

    private var holdoutPercent: Double { measurement.settings["holdout_percent"]?.number ?? 0 }

    private var isOfAutomation: Bool { if case .automation = measurement.owner { true } else { false } }

    private var comparison: RateComparison {
        RateComparison(
            a: Rate(self[.holdout].converted, of: measurement.holdoutDevices),
            b: Rate(targeted.converted, of: measurement.targetedDevices), plannedShareOfB: 1 - holdoutPercent / 100)
    }

    private var verdict: String {
        guard holdoutPercent > 0 else { return "noHoldout" }
        guard comparison.hasEnoughData else { return "tooFew" }
        // A push has no split to miss: it draws its groups to their exact sizes, or takes them from its automation or test.
        if isOfAutomation, comparison.hasUnevenGroups { return "uneven" }
        return comparison.higherGroup.map { $0 == .b ? "better" : "worse" } ?? "unclear"
    }

    /// What the targeted group has beyond a holdout of its own size.
    private var extra: JSON {
        let devices = measurement.targetedDevices
        guard devices > 0, let expectedSum = (self[.holdout].sum * devices).divided(by: measurement.holdoutDevices)
        else { return .null }
        let converted = comparison.difference * Double(devices)
        return ["converted": .number((converted * 100).rounded() / 100), "sum": (targeted.sum - expectedSum).json]
    }
}

extension [PushWithStatus] {
    /// The same pushes, with the results of those that have a goal.
    func withGoals(in tables: PushTables) throws -> [PushWithStatus] {
        let keys = filter(\.campaign.hasGoal).map(\.campaign.key)
        guard !keys.isEmpty else { return self }
        let reports = try GoalReport.all(of: try tables.goalMeasurements.find(campaigns: keys), in: tables)
        return map {
            PushWithStatus(campaign: $0.campaign, status: $0.status, goal: reports[.campaign($0.campaign.key)])
        }
    }
}

extension PushWithStatus {
    func withGoal(in tables: PushTables) throws -> PushWithStatus { try [self].withGoals(in: tables)[0] }
}
