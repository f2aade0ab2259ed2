import ParseAPI
import ParseCore
import Storage

/// Counts the events that ingest has matched to the goals and guards of experiments.
struct ExperimentEventConsumer: OutboxConsumer {
    let activity = "Counting events for config experiments"
    let batchSize = 1000

    let counter: ExperimentCounter
    let storage: ConfigStorage
    let pushStorage: ReadOnlyPushStorage

    func deliver(_ messages: [TrackedEventMessage], acknowledge: @escaping Acknowledge<TrackedEventMessage>)
        async throws
    {
        let keys = Set(messages.flatMap(\.matches).map { ExperimentEventKey($0.key).experiment })
        let experiments = try await storage.read { try $0.experiments.find(keys: Array(keys)) }
        let objectIds = Dictionary(experiments.map { ($0.key, $0.objectId) }) { first, _ in first }
        let ids = messages.map { Array($0.installationId.utf8) }
        let registrations = try await pushStorage.read { try $0.installations.registrations(installationIds: ids) }

        var observations: [String: [Observation]] = [:]
        for (message, id) in zip(messages, ids) {
            guard let registration = registrations[id] else { continue }
            for match in message.matches {
                let key = ExperimentEventKey(match.key)
                guard let objectId = objectIds[key.experiment] else { continue }
                let observation = Observation(
                    kind: key.isGuard ? .guardEvent : .goalEvent, at: message.at,
                    installationId: message.installationId, installation: registration.key)
                observations[objectId, default: []].append(observation)
            }
        }
        try await counter.count(observations)
        try await acknowledge(messages)
    }
}
