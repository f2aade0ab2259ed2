import ParseAPI
import ParseCore
import Storage

/// Counts the events that ingest has picked for the goals. Those of an installation that is not registered are in no group.
struct GoalEventConsumer: OutboxConsumer {
    let activity = "Counting events for their goals"
    let batchSize = 1000
    let storage: PushStorage

    func deliver(_ messages: [TrackedEventMessage], acknowledge: @escaping Acknowledge<TrackedEventMessage>)
        async throws
    {
        let installations = try await storage.read {
            try $0.history.keys(installationIds: Set(messages.map(\.installationId)))
        }
        let events = messages.flatMap { message -> [GoalEvent] in
            guard let installation = installations[message.installationId] else { return [] }
            return message.matches.map {
                GoalEvent(
                    installation: installation, goal: $0.key, at: message.at, message: message.key,
                    amount: $0.amount ?? .zero)
            }
        }
        // An event can meet many goals, and in SQLite other writes wait meanwhile.
        for start in stride(from: 0, to: events.count, by: batchSize) {
            let part = Array(events[start...].prefix(batchSize))
            try await storage.write { try GoalCounter($0).count(part) }
        }
        try await acknowledge(messages)
    }
}
