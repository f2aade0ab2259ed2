import ConfigModel
import ParseCore
import PersonalData
import Storage

/// What the config service holds on a person: their devices' part in experiments, and any rule that names them.
///
/// Only its author can rewrite a rule, so an erasure lists the parameter and leaves the rule as it is. That goes for the
/// `where` of a running experiment too, and for the rules in a scheduled change.
package struct ConfigPersonalData: PersonalDataHolder {
    private let storage: ConfigStorage
    /// Lists of rules, with the parameter that each is for.
    private let rules: [(parameter: String, list: JSON, identifiers: Set<JSON>)]

    package init(storage: ConfigStorage) async throws {
        self.storage = storage
        let (newest, scheduled) = try await storage.read {
            (try $0.document(try $0.newestNumber()), try $0.schedule.all())
        }
        var lists: [(parameter: String, list: JSON)] = []
        for (name, parameter) in newest.entries {
            if !parameter.rules.isEmpty { lists.append((name, .array(parameter.rules))) }
            if let experiment = parameter.experiment { lists.append((name, [.object(experiment.rule)])) }
        }
        for change in scheduled { lists += (change.body["rules"]?.object ?? [:]).map { ($0.key, $0.value) } }
        rules = lists.map { ($0.parameter, $0.list, Self.identifiers(in: $0.list)) }
    }

    package func export(_ subject: DataSubject) async throws -> ExportedData {
        var fields: JSONObject = ["configRules": .array(parameters(naming: subject).map(JSON.string))]
        if let key = subject.row?.key {
            let experiments = try await storage.read { try Self.experiments(of: key, in: $0) }
            fields["configExperiments"] = experiments.isEmpty ? nil : .array(experiments)
        }
        return ExportedData(fields: fields)
    }

    /// The experiments' totals stay, since they name nobody.
    package func erase(_ subjects: [DataSubject]) async throws -> ErasureReport {
        let keys = subjects.compactMap { $0.row?.key }
        for experiment in try await storage.read({ try $0.experiments.withParticipants() }) {
            try await storage.writeExperiments { store in
                _ = try store.experiments.lock(objectIds: [experiment.objectId])
                try store.participants.remove(keys, from: experiment)
            }
        }
        var report = ErasureReport()
        report.configRules = Set(subjects.flatMap(parameters(naming:)))
        return report
    }

    package func erase(_ users: UserIds) -> ErasureReport {
        var report = ErasureReport()
        report.configRules = Set(
            rules.filter { users.erase(from: $0.list, part: .constraints) != $0.list }.map(\.parameter))
        return report
    }

    private func parameters(naming subject: DataSubject) -> [String] {
        var seen: Set<String> = []
        return rules.filter { !$0.identifiers.isDisjoint(with: subject.identifiers) }.map(\.parameter)
            .filter { seen.insert($0).inserted }
    }

    private static func experiments(of installation: Int64, in store: ConfigVersionStore) throws -> [JSON] {
        func json(_ time: Timestamp?) -> JSON { time.map { .string($0.iso) } ?? .null }
        let experiments = try store.experiments.withParticipants()
        let participants = try store.participants.find(installation, inExperiments: experiments.map(\.objectId))
        return experiments.compactMap { experiment -> JSON? in
            guard let participant = participants[experiment.objectId] else { return nil }
            return [
                "objectId": .string(experiment.objectId), "parameter": .string(experiment.parameter),
                "group": .string(participant.group.name), "firstReadAt": json(participant.firstReadAt),
                "lastGoalAt": json(participant.lastGoalAt), "lastGuardAt": json(participant.lastGuardAt),
            ]
        }
    }

    private static func identifiers(in rules: JSON) -> Set<JSON> {
        var identifiers: Set<JSON> = []
        _ = rules.mapIdentifiers { value in
            identifiers.insert(value)
            return value
        }
        return identifiers
    }
}
