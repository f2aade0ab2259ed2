import APITestSupport
import BelfryClient
import Foundation
import Platform
import TestSupport

/// A `belfry serve` of its own for one test, on SQLite, and clients for it.
final class TestApp: Sendable {
    private static let executables =
        ProcessInfo.processInfo.environment["BELFRY_TEST_EXECUTABLES"] ?? Bundle.main.bundleURL.path
    private static let limit = ConcurrencyLimit(3)

    let folder: String
    let url: URL
    /// Added to the time that the clients see.
    let clockOffset = Locked<TimeInterval>(0)
    private let server: ChildProcess
    private let clients = Locked<[Belfry]>([])

    static func run(_ test: (TestApp) async throws -> Void) async throws {
        await limit.acquire()
        defer { limit.release() }
        try await withFolder { folder in
            let app = try await TestApp(in: folder)
            defer { app.server.send(signal: SIGKILL) }
            try await test(app)
            for client in app.clients.current { await client.close() }
        }
    }

    private init(in folder: String) async throws {
        let settings = """
            {"appId": "app", "masterKey": "the-master-key", "port": 0, "database": "\(folder)/data", "appData": true,
             "allowClientClassCreation": true, "liveQuery": {"classNames": ["Post"]}}
            """
        try settings.write(toFile: "\(folder)/settings.json", atomically: false, encoding: .utf8)
        let server = try ChildProcess(["\(Self.executables)/belfry", "serve", "--config", "settings.json"], in: folder)
        url = try await eventually("Belfry to listen") {
            (server.output + server.errorOutput).firstMatch(of: /listening at (\S+),/).flatMap {
                URL(string: "\($0.1)")
            }
        }
        self.folder = folder
        self.server = server
    }

    /// - Parameter device: Names its folder, so a second client with the same name is a relaunch or an extension.
    func client(
        _ device: String = "phone", network: TestNetwork = TestNetwork(),
        configure: (inout Belfry.Configuration) -> Void = { _ in }
    ) throws -> Belfry {
        var configuration = Belfry.Configuration(
            serverURL: url, applicationID: "app", folder: URL(fileURLWithPath: "\(folder)/\(device)"))
        configuration.transport = network
        configuration.retryDelay = { _ in .milliseconds(100) }
        configuration.now = { [clockOffset] in Date() + clockOffset.current }
        configure(&configuration)
        let client = try Belfry(configuration)
        clients.withLock { $0.append(client) }
        return client
    }

    /// Calls the server with the master key, and throws unless it succeeds.
    @discardableResult
    func master(_ method: String, _ path: String, _ body: String? = nil) async throws -> [String: Any] {
        let request = TransportRequest(
            method: method, url: URL(string: url.absoluteString + path) ?? url,
            headers: [
                "X-Parse-Application-Id": "app", "X-Parse-Master-Key": "the-master-key",
                "Content-Type": "application/json",
            ], body: body.map { Data($0.utf8) })
        let response = try await TestNetwork.real.send(request) { _ in }
        guard response.status < 300, let reply = try JSONSerialization.jsonObject(with: response.body) as? [String: Any]
        else { throw BelfryError(.refused, String(decoding: response.body, as: UTF8.self)) }
        return reply
    }

    /// All rows of a class as the server has them, oldest first.
    func rows(_ className: String) async throws -> [[String: Any]] {
        try await master("GET", "/classes/\(className)?order=createdAt&limit=10000")["results"] as? [[String: Any]]
            ?? []
    }
}

/// The kind of the `BelfryError` that a call throws; nil if it throws none.
func failure<Value>(of call: () async throws -> Value) async -> BelfryError.Kind? {
    do {
        _ = try await call()
        return nil
    } catch {
        return (error as? BelfryError)?.kind
    }
}
