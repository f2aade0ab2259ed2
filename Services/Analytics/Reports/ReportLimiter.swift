import ParseAPI
import ParseCore
import Platform

/// Bounds how many reports a process works on at once, since each holds memory while it runs.
final class ReportLimiter: Sendable {
    private static let maxConcurrentReports = 16

    private let running = Locked(0)

    /// Returns the route, refusing a call that comes past the limit.
    func limiting(_ route: Route) -> Route {
        route.wrapped { [self] request, respond in
            defer { running.withLock { $0 -= 1 } }
            guard running.withLock({ exchange(&$0, with: $0 + 1) }) < Self.maxConcurrentReports else {
                throw ParseError(.tryLater, "Too many reports are under way. Try again shortly.")
            }
            return try await respond(request)
        }
    }
}
