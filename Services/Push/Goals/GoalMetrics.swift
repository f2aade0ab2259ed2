import ParseCore
import Runtime
import Storage

/// How many goals there are and how far their reports lag, as metrics.
struct GoalMetrics: Sendable {
    let storage: PushStorage
    let events: Outbox<TrackedEventOutbox>

    func read() async throws -> [Metric] {
        let found = try await storage.read { (goals: try $0.goals.count(), now: $0.now) }
        let oldest = try await events.read { try $0.waiting(after: 0, limit: 1).first?.receivedAt }
        return [
            Metric(.gauge, "belfry_goals", "Different goals whose events are counted.", [Metric.Sample(found.goals)]),
            Metric(
                .gauge, "belfry_goal_queue_age_seconds", "For how long the oldest goal event has waited to be counted.",
                [Metric.Sample(oldest.map { max(found.now - $0, .zero) } ?? .zero)]),
        ]
    }
}
