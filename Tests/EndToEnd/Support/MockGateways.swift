import APITestSupport
import Foundation
import ParseCore
import Platform
import TestSupport
import Testing

/// The strict stand-in for all gateways in `Tests/Support/MockGateways`.
struct MockGateways: Sendable {
    /// Making keys takes a second, so all mocks copy one set, kept with the build.
    private static let keys = Task {
        // The runs on the two databases can overlap, so each has a folder.
        let folder = "\(Bundle.main.bundleURL.path)/mock-keys-\(TestDatabase.isPostgres ? "postgres" : "sqlite")"
        try? FileManager.default.removeItem(atPath: folder)
        try Files.createFolder(folder)
        _ = try await MockGateways(startingIn: folder)
        return folder
    }

    let folder: String
    /// What it printed when it was ready.
    let info: JSON
    private let process: ChildProcess
    private let control: Client

    init(in workspace: Workspace) async throws {
        try FileManager.default.copyItem(atPath: try await Self.keys.value, toPath: "\(workspace.folder)/mock")
        try await self.init(startingIn: "\(workspace.folder)/mock")
    }

    private init(startingIn folder: String) async throws {
        let process = try ChildProcess(
            ["node", "\(Workspace.testsFolder)/Support/MockGateways/mock.js", "--dir", folder], in: folder)
        info = try await eventually("the mock to start") {
            try #require(process.exitStatus == nil, "\(process.errorOutput)")
            return try? JSON(parsing: process.output)
        }
        self.folder = folder
        self.process = process
        control = Client(port: try #require(info["controlPort"]?.int))
    }

    var topic: JSON { info["apns"]?["topic"] ?? .null }

    /// An entry of `push.ios` with the signing key, for production. `changes` are laid over it.
    func apns(_ changes: JSONObject = [:]) -> JSON {
        let token: JSON = ["key": "\(folder)/AuthKey_MOCKKEY001.p8", "keyId": "MOCKKEY001", "teamId": "MOCKTEAM01"]
        let entry: JSONObject = [
            "token": token, "topic": topic, "production": true, "url": info["apns"]?["url"] ?? .null,
            "ca": "\(folder)/ca.pem",
        ]
        return .object(entry.merging(changes))
    }

    /// The entry `push.android`.
    func fcm(_ changes: JSONObject = [:]) -> JSON {
        let entry: JSONObject = [
            "firebaseServiceAccount": "\(folder)/service-account.json", "url": info["fcm"]?["url"] ?? .null,
            "ca": "\(folder)/ca.pem",
        ]
        return .object(entry.merging(changes))
    }

    /// The entry `push.web`, which lists both of the mock's push services.
    func web(_ changes: JSONObject = [:]) -> JSON {
        let entry: JSONObject = [
            "vapidDetails": info["web"]?["vapidDetails"] ?? .null, "hosts": [webHost(), webHost(http1: true)],
            "ca": "\(folder)/ca.pem",
        ]
        return .object(entry.merging(changes))
    }

    /// - Parameter http1: Whether it is the second push service, which speaks only HTTP/1.1.
    func webHost(http1: Bool = false) -> JSON { .string(webOrigin(http1: http1).after("https://") ?? "") }

    func webOrigin(http1: Bool = false) -> String { info["web"]?[http1 ? "http1Url" : "url"]?.string ?? "" }

    /// The fields of a browser's installation, whose pushes the mock records under `token`.
    func browser(_ token: String, http1: Bool = false) -> JSONObject {
        browser(endpoint: "\(webOrigin(http1: http1))/push/\(token)")
    }

    func browser(endpoint: String, keys changes: JSONObject = [:]) -> JSONObject {
        let keys = (info["web"]?["keys"]?.object ?? [:]).merging(changes)
        let subscription: JSON = ["endpoint": .string(endpoint), "expirationTime": .null, "keys": .object(keys)]
        return ["deviceType": "web", "deviceToken": .string(subscription.text)]
    }

    /// The entry `push.expo`.
    func expo(_ changes: JSONObject = [:]) -> JSON {
        let entry: JSONObject = ["url": info["expo"]?["url"] ?? .null, "ca": "\(folder)/ca.pem"]
        return .object(entry.merging(changes))
    }

    func stats() async throws -> JSON { try await control.get("/stats").json }

    func inject(_ faults: JSON) async throws { try #require(try await control.post("/faults", faults).status == 200) }

    func reset() async throws { try await control.post("/reset") }

    /// The accepted requests for one token, or for all, oldest first.
    func deliveries(to token: String? = nil) async throws -> [JSON] {
        var parameters: JSONObject = ["limit": 20_000]
        parameters["token"] = token.map(JSON.string)
        return try await control.get("/deliveries", parameters)["deliveries"]?.array ?? []
    }

    func waitForAccepted(_ count: Int) async throws {
        try await waitUntil("\(count) accepted pushes") { try await stats()["accepted"]?.int ?? 0 >= count }
    }
}
