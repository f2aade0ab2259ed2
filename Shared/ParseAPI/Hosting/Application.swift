import HTTP
import ParseCore
import Platform
import Runtime
import Storage

/// Some services, ready to answer requests and to run their workers.
///
/// It opens no socket. `ServiceHost` puts it behind a port, and a test calls `respond(to:)` directly.
package struct Application: Sendable {
    package typealias ServiceBuilder = (ServerContext, Stores) async throws -> [Service]

    let pipeline: RequestPipeline
    private let workers: [Service.Worker]
    private let wakeups: [Wakeup]
    private let shutdownSteps: [Service.ShutdownStep]

    /// The caller keeps owning `stores`, and closes them after `finish()`.
    package init(settings: Settings, stores: Stores, services build: ServiceBuilder) async throws {
        let classStorages = ClassStorages(stores, limits: settings.limits)
        let server = ServerContext(
            settings, clock: stores.clock, classStorages: classStorages, replyStorages: stores.replyStorages)
        let services = try await build(server, stores)
        pipeline = RequestPipeline(services: services, server: server, stores: stores)
        workers = services.flatMap(\.workers)
        wakeups = services.flatMap(\.wakeups)
        shutdownSteps = services.flatMap(\.shutdownSteps)
    }

    /// The headers that the HTTP server adds to a response, unless the response says otherwise.
    package var commonHeaders: [Header] { pipeline.commonHeaders }

    /// Answers a request just as the HTTP server would.
    package func respond(to request: Request) async -> Response {
        switch pipeline.answer(request) {
        case .ready(let response): response
        case .later(let work): await work()
        }
    }

    /// Runs the background workers until the task is cancelled, and returns once they have finished what they had begun.
    package func runWorkers() async {
        await withDiscardingTaskGroup { group in
            for worker in workers { group.addTask { await worker() } }
        }
    }

    /// Makes the workers look for due work before their next poll, as a test needs after it has moved the clock.
    package func wakeWorkers() {
        for wakeup in wakeups { wakeup.signal() }
    }

    /// Lets the services store what is still in memory. Call it after the last request.
    package func finish() async {
        for step in shutdownSteps { await step() }
    }
}
