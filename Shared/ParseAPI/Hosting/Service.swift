import HTTP
import ParseCore
import Platform
import Runtime

/// Routes plus background workers. An executable serves one service or several.
package struct Service: Sendable {
    /// Runs until its task is cancelled, and then finishes what it has begun.
    package typealias Worker = @Sendable () async -> Void
    /// Runs once, after the last request and the last worker, while the stores are still open.
    package typealias ShutdownStep = @Sendable () async -> Void
    /// Takes the segments of a path after the mount point, and returns the other server that answers for it, if any.
    package typealias RemoteForPath = @Sendable ([String]) -> Remote?

    package let routes: [Route]
    package let workers: [Worker]
    /// Its part of `features` in `/serverInfo`.
    package let features: JSONObject
    /// Its part of `/metrics`.
    package let metrics: [Metric.Source]
    package var shutdownSteps: [ShutdownStep] = []
    /// What its workers wait on between their polls.
    package var wakeups: [Wakeup] = []
    /// The files that anyone may read without a key, by the segments of their full paths.
    package var files: [[String]: Response] = [:]
    /// It runs ahead of the built-in middleware, so neither the rate limit nor an upstream gets in its way.
    package var middleware: [any Middleware] = []
    /// It answers requests that bring no keys, and runs after the rate limit and forwarding.
    package var keylessMiddleware: [any Middleware] = []
    /// Set by the one service that knows which paths belong to other servers. Without it, nothing is forwarded.
    package var remoteForPath: RemoteForPath?

    package init(routes: [Route], workers: [Worker] = [], features: JSONObject = [:], metrics: [Metric.Source] = []) {
        self.routes = routes
        self.workers = workers
        self.features = features
        self.metrics = metrics
    }

    /// One service with all that the parts have. Of two routes with the same pattern, the earlier part's counts.
    package init(joining parts: [Service]) {
        self.init(
            routes: parts.flatMap(\.routes), workers: parts.flatMap(\.workers),
            features: parts.reduce([:]) { $0.merging($1.features) }, metrics: parts.flatMap(\.metrics))
        shutdownSteps = parts.flatMap(\.shutdownSteps)
        wakeups = parts.flatMap(\.wakeups)
        files = parts.reduce([:]) { $0.merging($1.files) { earlier, _ in earlier } }
        middleware = parts.flatMap(\.middleware)
        keylessMiddleware = parts.flatMap(\.keylessMiddleware)
    }
}
