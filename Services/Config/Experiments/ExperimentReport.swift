import AnalyticsModel
import ParseCore
import Storage

/// What `GET /config/experiments` tells of one experiment.
struct ExperimentReport {
    private let experiment: ConfigExperiment
    private let definition: JSON
    private let start: ConfigVersion?

    static func all(of experiments: [ConfigExperiment], in store: ConfigVersionStore) throws -> [ExperimentReport] {
        let definitions = try store.experiments.definitions(of: experiments)
        let starts = try store.list(numbers: experiments.map(\.startVersion))
        return experiments.map { experiment in
            ExperimentReport(
                experiment: experiment, definition: definitions[experiment.key] ?? .null,
                start: starts.first { $0.number == experiment.startVersion })
        }
    }

    var json: JSONObject {
        let ending = experiment.ending
        let goal = experiment.counts.goalComparison
        let facts: JSONObject = [
            "objectId": .string(experiment.objectId),
            "parameter": .string(experiment.parameter),
            "state": .string(experiment.state.name),
            "definition": definition,
            "author": start?.author.map(JSON.string) ?? .null,
            "message": start?.message.map(JSON.string) ?? .null,
            "startedAt": .string(experiment.startedAt.iso),
            "startVersion": JSON(experiment.startVersion),
            "endedAt": ending.map { JSON.string($0.at.iso) } ?? .null,
            "endVersion": ending.map { JSON($0.version) } ?? .null,
            "endReason": ending.map { JSON.string($0.reason.rawValue) } ?? .null,
            "controlChangedInVersion": experiment.controlChangedInVersion.map { JSON($0) } ?? .null,
        ]
        let winner: JSON? = goal.winner.map { $0 == .b ? "treatment" : "control" }
        return facts.merging(figures(experiment.counts))
            .merging(["winner": winner ?? .null, "unevenGroups": .bool(goal.hasUnevenGroups)])
    }

    func json(withHistoryIn store: ConfigVersionStore) throws -> JSON {
        let history = try store.experimentHistory.points(of: experiment).map { point in
            JSON.object((["at": .string(point.at.iso)] as JSONObject).merging(figures(point.counts)))
        }
        return .object(json.merging(["history": .array(history)]))
    }

    private func figures(_ counts: ConfigExperiment.Counts) -> JSONObject {
        [
            "control": counts.control.json,
            "treatment": counts.treatment.json,
            "goal": experiment.goalEvent == nil ? .null : .object(counts.goalComparison.json),
            "guard": experiment.guardEvent == nil ? .null : .object(counts.guardComparison.json),
        ]
    }
}

extension ConfigExperiment.GroupCounts {
    fileprivate var json: JSON { ["devices": JSON(devices), "converted": JSON(converted), "guarded": JSON(guarded)] }
}

extension ConfigExperiment.State {
    var name: String {
        switch self {
        case .running: "running"
        case .stopped: "stopped"
        case .shipped: "shipped"
        case .rolledBack: "rolledBack"
        }
    }
}

extension ConfigExperiment.Group {
    var name: String { self == .treatment ? "treatment" : "control" }
}
