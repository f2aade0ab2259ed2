import AnalyticsModel
import ParseCore
import Storage

/// Marks the events that an automation, a goal or a guard needs, so that they go into its outbox as they are stored.
struct SubscriptionMatcher: Sendable {
    private let push: SubscriptionCache<(automations: EventSubscriptions, goals: TrackedEvents)>
    private let config: SubscriptionCache<TrackedEvents>

    init(pushStorage: ReadOnlyPushStorage, configStorage: ReadOnlyConfigStorage, limits: Limits) {
        push = SubscriptionCache(of: "automations and goals") {
            try await pushStorage.read { tables in
                let goals = TrackedEvents(try tables.goals.tracked(), limits: limits)
                return (try EventSubscriptions(in: tables, limits: limits), goals)
            }
        }
        config = SubscriptionCache(of: "config experiments") {
            TrackedEvents(try await configStorage.trackedEvents(), limits: limits)
        }
    }

    /// - Parameter requests: The events of each request.
    func marking(_ requests: [[Event]]) async throws -> [[Event]] {
        let (automations, goals) = try await push.current()
        let experiments = try await config.current()
        guard !automations.isEmpty || !goals.isEmpty || !experiments.isEmpty else { return requests }
        return requests.map { events in
            events.map { event in
                var marked = event
                marked.automations = automations.match(event)
                marked.pushGoals = goals.matches(event)
                marked.configExperiments = experiments.matches(event)
                return marked
            }
        }
    }
}
