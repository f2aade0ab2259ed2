import Platform
import Runtime

/// What answered a request, which becomes the label `route` in the metrics.
package enum RequestLabel: Hashable, Sendable {
    /// It was refused before a route was found, or there is none.
    case unrouted
    /// The number is the route's position in the `RouteTable`.
    case route(Int)
    case probe, preflight, file, metrics, webSocket
    /// The text is the other server's `metricLabel`.
    case forwarded(to: String)
}

/// Counts and times requests. Recording one only adds to numbers, since labels become text only in a scrape.
final class RequestMetrics: Sendable {
    private struct Key: Hashable {
        let label: RequestLabel
        /// A position in `methods`. It is nil for an unusual method, and for a route, whose method is fixed.
        let method: Int?
    }

    private struct Series {
        var countsByStatus: [Int: Int] = [:]
        var durations = Histogram()

        mutating func add(status: Int, duration: Duration) {
            countsByStatus[status, default: 0] += 1
            durations.add(duration)
        }
    }

    private static let methods = ["GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS", "PATCH"]

    private let routes: [Route]
    private let series = Locked<[Key: Series]>([:])

    init(routes: [Route]) { self.routes = routes }

    func record(_ label: RequestLabel, method: String, status: Int, duration: Duration) {
        let isRoute = if case .route = label { true } else { false }
        let key = Key(label: label, method: isRoute ? nil : Self.methods.firstIndex(of: method))
        let status = (100..<600).contains(status) ? status : 0  // Another server can send any number.
        series.withLock { $0[key, default: Series()].add(status: status, duration: duration) }
    }

    func read() -> [Metric] {
        let all = series.current.map { (labels: labels(of: $0.key), series: $0.value) }
            .sorted { $0.labels.map(\.value).lexicographicallyPrecedes($1.labels.map(\.value)) }
        let counts = all.flatMap { labels, series in
            series.countsByStatus.sorted { $0.key < $1.key }.map {
                Metric.Sample($0.value, labels + [("status", String($0.key))])
            }
        }
        return [
            Metric(.counter, "belfry_http_requests_total", "Requests that were answered.", counts),
            Metric(
                .histogram, "belfry_http_request_duration_seconds", "Time from a request to the start of its reply.",
                all.flatMap { $0.series.durations.samples($0.labels) }),
        ]
    }

    private func labels(of key: Key) -> [Metric.Label] {
        let method: Metric.Label = ("method", key.method.map { Self.methods[$0] } ?? "other")
        return switch key.label {
        case .route(let position): [("route", "/" + routes[position].pattern), ("method", routes[position].method)]
        case .forwarded(let destination): [("route", "forwarded"), method, ("destination", destination)]
        case .unrouted: [("route", "none"), method]
        case .probe: [("route", "probe"), method]
        case .preflight: [("route", "preflight"), method]
        case .file: [("route", "file"), method]
        case .metrics: [("route", "metrics"), method]
        case .webSocket: [("route", "websocket"), method]
        }
    }
}
