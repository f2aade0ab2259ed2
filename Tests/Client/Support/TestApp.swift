import APITestSupport
import BelfryClient
import ClientDriver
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
    private let proxies = Locked<[FaultyProxy]>([])

    /// - Parameter settings: Further members of the server's settings, each with a comma after it.
    static func run(settings: String = "", _ test: (TestApp) async throws -> Void) async throws {
        await limit.acquire()
        defer { limit.release() }
        try await withFolder { folder in
            let app = try await TestApp(in: folder, settings: settings)
            defer {
                app.server.send(signal: SIGKILL)
                for proxy in app.proxies.current { proxy.stop() }
            }
            try await test(app)
            for client in app.clients.current { await client.close() }
        }
    }

    private init(in folder: String, settings more: String) async throws {
        let settings = """
            {"appId": "app", "masterKey": "the-master-key", "port": 0, "database": "\(folder)/data", "appData": true,
             \(more) "allowClientClassCreation": true, "liveQuery": {"classNames": ["Post"]}}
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

    func proxy(_ fault: FaultyProxy.Fault? = nil) throws -> FaultyProxy {
        let proxy = try FaultyProxy(to: url)
        proxy.set(fault)
        proxies.withLock { $0.append(proxy) }
        return proxy
    }

    /// A client with the default transport.
    func client(through proxy: FaultyProxy, configure: (inout Belfry.Configuration) -> Void = { _ in }) throws -> Belfry
    {
        try client { configuration in
            configuration.serverURL = proxy.url
            configuration.transport = URLSessionTransport()
            configure(&configuration)
        }
    }

    /// A client in a process of its own.
    func process(_ device: String = "phone", through proxy: FaultyProxy) async throws -> ClientProcess {
        try await ClientProcess(url: proxy.url, store: "\(folder)/\(device)", in: folder)
    }

    /// Calls the server with the master key, and throws unless it succeeds.
    @discardableResult
    func master(_ method: String, _ path: String, _ body: String? = nil) async throws -> [String: Any] {
        try await call(method, path, body, as: ["X-Parse-Master-Key": "the-master-key"])
    }

    func call(_ method: String, _ path: String, _ body: String?, as headers: [String: String]) async throws -> [String:
        Any]
    {
        let request = TransportRequest(
            method: method, url: URL(string: url.absoluteString + path) ?? url,
            headers: headers.merging(["X-Parse-Application-Id": "app", "Content-Type": "application/json"]) { $1 },
            body: body.map { Data($0.utf8) })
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

    /// The driver's rows as the server has them, by name. It asks without the client, which is under test.
    func items() async throws -> [Row] {
        func find(_ parameters: String) async throws -> [[String: Any]] {
            let body = #"{"_method":"GET","order":"name","limit":10000,\#(parameters)}"#
            return try await master("POST", "/classes/Item", body)["results"] as? [[String: Any]] ?? []
        }
        var rows: [Row] = []
        for item in try await find(#""include":"parent""#) {
            var row = Row(name: item["name"] as? String ?? "")
            row.note = item["note"] as? String
            row.count = item["count"] as? Int
            row.log = item["log"] as? [String]
            row.tags = item["tags"] as? [String]
            row.parent = (item["parent"] as? [String: Any])?["name"] as? String
            let pointer = #"{"__type":"Pointer","className":"Item","objectId":"\#(item["objectId"] ?? "")"}"#
            let friends = try await find(#""where":{"$relatedTo":{"object":\#(pointer),"key":"friends"}}"#)
            row.friends = Set(friends.compactMap { $0["name"] as? String })
            if let name = (item["file"] as? [String: String])?["name"] {
                let download = TransportRequest(method: "GET", url: url.appending(path: "files/app/\(name)"))
                row.file = String(decoding: try await TestNetwork.real.send(download) { _ in }.body, as: UTF8.self)
            }
            rows.append(row)
        }
        return rows
    }

    /// How often the server has counted an event in so many days.
    func total(of event: String, days: Int = 2) async throws -> Int {
        let reply = try await master("GET", "/analytics/series?event=\(event)&last=\(days)")
        return (reply["series"] as? [[String: Any]])?.first?["total"] as? Int ?? 0
    }

    func addRole(_ name: String, user: String) async throws {
        let users =
            #"{"__op":"AddRelation","objects":[{"__type":"Pointer","className":"_User","objectId":"\#(user)"}]}"#
        try await master("POST", "/roles", #"{"name":"\#(name)","ACL":{"*":{"read":true}},"users":\#(users)}"#)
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
