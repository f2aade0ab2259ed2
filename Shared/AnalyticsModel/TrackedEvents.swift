import ParseCore
import Storage

/// Which events one service's goals and guards count, as of one moment.
package struct TrackedEvents: Sendable {
    /// By the event's name.
    private var trackers: [String: [(key: Int64, event: TrackedEvent)]] = [:]

    package init(_ stored: [TrackedDefinition], limits: Limits) {
        for row in stored {
            guard let event = try? TrackedEvent(row.definition, limits: limits) else { continue }
            trackers[event.name, default: []].append((row.key, event))
        }
    }

    package var isEmpty: Bool { trackers.isEmpty }

    package func matches(_ event: Event) -> [TrackedMatch] {
        guard event.installationId != nil, let trackers = trackers[event.name] else { return [] }
        return trackers.filter { $0.event.matches(event) }.map {
            TrackedMatch(key: $0.key, amount: $0.event.amount(of: event))
        }
    }
}
