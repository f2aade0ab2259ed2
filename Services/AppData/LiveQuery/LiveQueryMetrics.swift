import Platform
import Runtime

/// Counts the sockets of one process, and what was sent on them.
final class LiveQueryMetrics: Sendable {
    /// Why Belfry has ended a connection. The raw values are labels.
    enum Drop: String, CaseIterable {
        case slowReader = "slow_reader"
        case silence
        case slowQuery = "slow_query"
        case missedChanges = "missed_changes"
    }

    private struct Counts {
        var connections = 0
        var events = 0
        var drops: [Drop: Int] = [:]
    }

    /// One socket, which counts as open for as long as this lives.
    final class ConnectionSlot: Sendable {
        private let metrics: LiveQueryMetrics

        fileprivate init(in metrics: LiveQueryMetrics) { self.metrics = metrics }

        deinit { metrics.counts.withLock { $0.connections -= 1 } }
    }

    private let counts = Locked(Counts())

    /// Returns nil if `limit` sockets are open.
    func takeConnectionSlot(limit: Int) -> ConnectionSlot? {
        counts.withLock { counts in
            guard counts.connections < limit else { return nil }
            counts.connections += 1
            return ConnectionSlot(in: self)
        }
    }

    func countEvent() { counts.withLock { $0.events += 1 } }

    func count(_ drop: Drop) { counts.withLock { $0.drops[drop, default: 0] += 1 } }

    func read(subscriptions: Int) -> [Metric] {
        let counts = counts.current
        let drops = Drop.allCases.map { Metric.Sample(counts.drops[$0] ?? 0, [("reason", $0.rawValue)]) }
        return [
            Metric(.gauge, "belfry_live_connections", "Open sockets of live queries.", [.init(counts.connections)]),
            Metric(.gauge, "belfry_live_subscriptions", "Subscriptions on those sockets.", [.init(subscriptions)]),
            Metric(.counter, "belfry_live_events_total", "Events queued for subscribers.", [.init(counts.events)]),
            Metric(.counter, "belfry_live_dropped_total", "Sockets that Belfry has ended, by cause.", drops),
        ]
    }
}
