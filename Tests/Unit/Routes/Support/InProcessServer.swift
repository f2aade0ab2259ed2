import APITestSupport
import AllServices
import Foundation
import ParseAPI
import ParseCore
import Platform
import Runtime
import ServiceCatalog
import Simulator
import Storage
import TestSupport
import Testing

/// All that `belfry serve` runs, inside the test's process: the same pipeline, workers and database, but no port.
final class InProcessServer: TestServer {
    typealias ServiceBuilder = @Sendable (ServerContext, Stores) async throws -> [Service]

    /// What exists between a start and a stop.
    private struct Running {
        let application: Application
        let stores: Stores
        let workers: Task<Void, Never>
    }

    private static let limit = ConcurrencyLimit(CurrentProcess.coreCount + 2)

    /// Takes every test's pushes. Making its keys is slow, so there is only one.
    static let simulator = Result {
        // The runs on the two databases can overlap, so each has a folder.
        let folder = "\(Bundle.main.bundleURL.path)/simulator-keys-\(TestDatabase.isPostgres ? "postgres" : "sqlite")"
        return try Simulator(credentials: SimulatorCredentials(folder: folder))
    }

    let database: TestDatabase
    let clock = TestClock()
    private let settings: Settings
    private let services: ServiceBuilder?
    private let running = Locked<Running?>(nil)

    /// Runs `test` against a new server with an empty database.
    ///
    /// - Parameters:
    ///   - settings: What a settings file would hold, beyond the keys and the simulated gateways.
    ///   - services: Builds the services to run in place of those of `belfry serve`.
    static func run(
        settings: JSONObject = [:], services: ServiceBuilder? = nil, _ test: (InProcessServer) async throws -> Void
    ) async throws {
        await limit.acquire()
        defer { limit.release() }
        try await withFolder { folder in
            let server = try InProcessServer(folder: folder, overrides: settings, services: services)
            try await server.whileRunning(test)
        }
    }

    private init(folder: String, overrides: JSONObject, services: ServiceBuilder?) throws {
        self.services = services
        database = try TestDatabase(orFolder: "\(folder)/data")
        let standard = Self.keySettings.merging([
            "database": .string(database.setting), "push": try Self.simulator.get().pushSettings,
        ])
        settings = try Settings(SettingSources(values: .object(standard.merging(overrides))))
    }

    private init(replicaOf server: InProcessServer) {
        services = server.services
        database = server.database
        settings = server.settings
    }

    /// Runs `test` with a further server on the same database.
    func withReplica(_ test: (InProcessServer) async throws -> Void) async throws {
        try await InProcessServer(replicaOf: self).whileRunning(test)
    }

    var bare: Client { Client(transport: InProcessTransport(application: running.current?.application)) }

    /// For what no route shows.
    func pushStorage() throws -> PushStorage { try parts().stores.push }

    /// What is running, for a test that has to look behind the routes.
    func parts() throws -> (application: Application, stores: Stores) {
        let running = try #require(running.current, "The server is stopped.")
        return (running.application, running.stores)
    }

    /// Closes the database and opens it again, so that only what was stored remains. Earlier clients stop working.
    func restart(whileStopped: () -> Void = {}) async throws {
        await stop()
        whileStopped()
        try await start()
    }

    private func whileRunning(_ test: (InProcessServer) async throws -> Void) async throws {
        try await start()
        do {
            try await test(self)
        } catch {
            await stop()
            throw error
        }
        await stop()
    }

    private func start() async throws {
        let stores = try await Stores(database.location, clock: clock.wallClock, appData: settings.appData)
        let application =
            if let services {
                try await Application(settings: settings, stores: stores, services: services)
            } else {
                try await AllServices(settings).application(stores: stores)
            }
        let workers = Task { await application.runWorkers() }
        running.withLock { $0 = Running(application: application, stores: stores, workers: workers) }
    }

    private func stop() async {
        guard let running = running.withLock({ $0.take() }) else { return }
        running.workers.cancel()
        await running.workers.value
        await running.application.finish()
        await running.stores.close()
    }
}
