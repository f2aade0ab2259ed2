import APITestSupport
import Foundation
import ParseCore
import Platform
import TestSupport
import Testing

/// A real Belfry process with its own database, sending to its own mock gateways.
final class Deployment: TestServer {
    let workspace: Workspace
    let mock: MockGateways
    let database: TestDatabase
    private let command: [String]
    private let server = Locked<(process: ChildProcess, port: Int)?>(nil)

    /// Runs `test` against a new deployment, and then checks that the server has not died or logged a key.
    ///
    /// - Parameters:
    ///   - settings: Laid over the settings file.
    ///   - push: Laid over its `push`, which has APNs, FCM and short back-offs.
    ///   - apns: Laid over `push.ios`.
    ///   - fcm: Laid over `push.android`.
    ///   - web: Laid over `push.web`, which is left out without it.
    ///   - expo: The same for `push.expo`.
    static func run(
        command: [String] = ["belfry", "serve"], settings: JSONObject = [:], push: JSONObject = [:],
        apns: JSONObject = [:], fcm: JSONObject = [:], web: JSONObject? = nil, expo: JSONObject? = nil,
        _ test: (Deployment) async throws -> Void
    ) async throws {
        let deployment = try await Deployment(command: command)
        var gateways: JSONObject = ["ios": deployment.mock.apns(apns), "android": deployment.mock.fcm(fcm)]
        gateways["web"] = web.map(deployment.mock.web)
        gateways["expo"] = expo.map(deployment.mock.expo)
        try deployment.configure(settings: settings, push: gateways.merging(push))
        try await deployment.start()
        try await test(deployment)
        #expect(deployment.process?.exitStatus == nil, "The server died: \(deployment.log)")
        #expect(!deployment.log.contains("the-master-key"))
    }

    /// Makes a deployment that is neither configured nor started.
    init(command: [String] = ["belfry", "serve"]) async throws {
        self.command = command
        workspace = try await Workspace()
        mock = try await MockGateways(in: workspace)
        database = try TestDatabase(orFolder: "\(workspace.folder)/data")
    }

    var process: ChildProcess? { server.current?.process }
    var port: Int { server.current?.port ?? 0 }
    var log: String { process?.errorOutput ?? "" }

    var bare: Client { Client(port: port) }

    /// Writes `settings.json`, which the next start reads.
    func configure(settings: JSONObject = [:], push: JSONObject = [:]) throws {
        let gateways: JSONObject = ["ios": mock.apns(), "android": mock.fcm(), "retryBaseMs": 20]
        let standard = Self.keySettings.merging([
            "port": 0, "database": .string(database.setting), "push": .object(gateways.merging(push)),
        ])
        try workspace.write(JSON.object(standard.merging(settings)).text, to: "settings.json")
    }

    func start(under launcher: [String] = []) async throws {
        let process = try workspace.start(command + ["--config", "settings.json"], under: launcher)
        let port = try await process.listeningPort()
        server.withLock { $0 = (process, port) }
    }

    /// Returns the exit status.
    @discardableResult
    func stop(signal: Int32 = SIGTERM) async throws -> Int32 {
        let process = try #require(server.withLock { $0.take() }).process
        process.send(signal: signal)
        return try await process.waitForExit()
    }

    func restart(signal: Int32 = SIGTERM) async throws {
        try await stop(signal: signal)
        try await start()
    }
}

extension ChildProcess {
    /// Waits for a server's start-up line.
    func listeningPort() async throws -> Int {
        try await eventually("the server to listen") {
            try #require(exitStatus == nil, "\(errorOutput)")
            return errorOutput.firstMatch(of: /listening at http:\/\/[^ ]+:(\d+)[\/,]/).flatMap { Int($0.1) }
        }
    }
}
