import APITestSupport
import BelfryClient
import Foundation
import Platform
import Testing

struct ServiceTests {
    /// Answers a function with its parameters, and anything else with a redirect to `/followed`, which it prints.
    private static let webhook = """
        import http.server, json
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps({"success": call.get("params")}).encode()
                self.send_response(200 if self.path == "/echo" else 307)
                self.send_header("Location", "/followed")
                self.send_header("Content-Length", len(body))
                self.end_headers()
                self.wfile.write(body)
        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        print(server.server_port, flush=True)
        server.serve_forever()
        """

    @Test func theInstallationIsSavedOnlyWhenItChanges() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network)
            for _ in 1...2 {
                try await client.updateInstallation { installation in
                    installation.setDeviceToken(Data(repeating: 0x0A, count: 32))
                    installation.channels = ["news", "scores"]
                    try installation.set("level", to: 3)
                }
            }
            try await client.waitForPendingWrites()
            #expect(network.writes.count == 1)

            try await client.updateInstallation { installation in
                installation.channels.remove("news")
                installation.badge = 0
            }
            try await client.waitForPendingWrites()
            let row = try #require(try await app.rows("_Installation").first)
            #expect(row["installationId"] as? String == (try client.installation.id))
            #expect(row["deviceToken"] as? String == String(repeating: "0a", count: 32))
            #expect(row["channels"] as? [String] == ["scores"])
            #expect(row["badge"] as? Int == 0 && row["level"] as? Int == 3 && row["timeZone"] != nil)
        }
    }

    @Test func anEventKeepsItsTimeAndCountsOnce() async throws {
        try await TestApp.run { app in
            let network = TestNetwork(.losingRepliesToWrites)
            let client = try app.client(network: network)
            app.clockOffset.withLock { $0 = -3 * 86_400 }
            try await client.track("Paid / refunded", dimensions: ["plan": "yearly"])
            try await waitUntil("a repeat") { network.writes.count > 1 }
            network.set(.online)
            try await client.waitForPendingWrites()
            for (days, total) in [(2, 0), (7, 1)] {
                #expect(try await app.total(of: "Paid%20%2F%20refunded", days: days) == total)
            }
        }
    }

    @Test func anOpenNamesItsPushByTheHashOfTheAlert() async throws {
        try await TestApp.run { app in
            let client = try app.client(network: TestNetwork(.offline))
            let alerts: [Any] = [String(repeating: "1234567890", count: 8), ["b": ["c"], "a": ""] as [String: Any]]
            for alert in alerts { try await client.trackAppOpened(push: ["aps": ["alert": alert]]) }
            // These are RFC 1321's values for the digits and for "abc".
            let hashes = ["57edf4a22be3c955ac49da2e2107b67a", "900150983cd24fb0d6963f7d28e17f72"]
            #expect(
                try await client.pendingWrites().map { write in hashes.first(where: write.body.contains) } == hashes)
        }
    }

    @Test func configFollowsTheStreamAndIsThereAtTheNextLaunch() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            #expect(try client.config["limit", default: 1] == 1)
            try await app.master("PUT", "/config", #"{"params":{"limit":2}}"#)
            var updates = client.configUpdates().makeAsyncIterator()
            #expect(try await updates.next()?["limit", default: 1] == 2)
            try await app.master("PUT", "/config", #"{"params":{"limit":3}}"#)
            #expect(try await updates.next()?.version == 2)

            let config = try app.client(network: TestNetwork(.offline)).config
            #expect(try config.value("limit") == 3)
            #expect(await failure { try config.value("limit", as: String.self) } == .decoding)
        }
    }

    @Test func aFileGoesUpAndComesDownWithProgress() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            try await client.signUp(Record(User(username: "ana")), password: "secret")
            let bytes = Data((0..<300_000).map { UInt8($0 % 251) })
            let shares = Locked<[Double]>([])
            let file = try await client.upload(File(name: "Café (1).png", data: bytes)) { share in
                shares.withLock { $0.append(share) }
            }
            #expect(shares.current.last == 1 && shares.current.count > 1)
            #expect(file.name.hasSuffix("_Caf_ _1_.png"))
            shares.withLock { $0 = [] }
            #expect(try await client.data(of: file) { share in shares.withLock { $0.append(share) } } == bytes)
            #expect(shares.current.last == 1)
        }
    }

    @Test func aFunctionIsCalledAndARedirectIsNotFollowed() async throws {
        try await TestApp.run { app in
            let hook = try ChildProcess(["python3", "-c", Self.webhook], in: app.folder)
            let port = try await eventually("the webhook's port") { Int(hook.output.dropLast()) }
            let origin = try #require(URL(string: "http://127.0.0.1:\(port)"))
            try await app.master("POST", "/hooks/functions", #"{"functionName":"echo","url":"\#(origin)/echo"}"#)
            let sent = ["at": Date(timeIntervalSince1970: 1_900_000_000.5)]
            #expect(try await app.client().call("echo", with: sent, returning: [String: Date].self) == sent)
            #expect(await failure { try await app.client().run("missing") } == .refused)

            let redirected = try app.client("tablet") { $0.serverURL = origin }
            #expect(await failure { try await redirected.run("echo") } == .unavailable)
            #expect(hook.errorOutput.contains("/functions/echo") && !hook.errorOutput.contains("/followed"))
        }
    }

    @Test func aLiveQueryReportsWritesAndUpdatesPins() async throws {
        try await TestApp.run { app in
            let client = try app.client()
            let tablet = try app.client("tablet")
            var post = try await tablet.save(Record(Post(caption: "Quiet")))
            try await client.pin([try await client.fetch(post.pointer)])
            var events = client.subscribe(to: Query<Post>().filter { $0.views > 0 }).makeAsyncIterator()
            guard case .subscribed = try await events.next() else { throw BelfryError(.refused, "Not subscribed.") }

            post.increment(\.views)
            post = try await tablet.save(post)
            guard case .entered(let entered) = try await events.next() else { throw BelfryError(.refused, "No entry.") }
            #expect(entered.views == 1)
            #expect(try await client.fetch(post.pointer, from: .pins()).views == 1)

            let path = "/classes/Post/\(entered.id)"
            try await app.master("PUT", path, #"{"ACL":{}}"#)
            guard case .left = try await events.next() else { throw BelfryError(.refused, "It did not leave.") }
            #expect(try await client.count(Query<Post>(), from: .pins()) == 0)
            try await app.master("PUT", path, #"{"ACL":{"*":{"read":true,"write":true}}}"#)
            guard case .entered = try await events.next() else { throw BelfryError(.refused, "It did not come back.") }
            try await tablet.delete(post)
            guard case .deleted(let id) = try await events.next() else { throw BelfryError(.refused, "No deletion.") }
            #expect(id == post.objectId)
            #expect(try await client.count(Query<Post>(), from: .pins()) == 0)

            let plain = try app.client("plain") { $0.transport = URLSessionTransport() }
            #expect(await failure { for try await _ in plain.subscribe(to: Query<Post>()) {} } == .unsupported)
        }
    }

    @Test func aRefusedInstallationIsSentAgainAtTheNextLaunch() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            let client = try app.client(network: network)
            try await client.updateInstallation { $0.channels = ["old"] }
            try await client.waitForPendingWrites()
            network.set(.answering(status: 400, body: #"{"code":119,"error":"Not now"}"#))
            try await client.updateInstallation { $0.channels = ["new"] }
            try await waitUntil("the refusals") { try await client.pendingWrites().allSatisfy { $0.failure != nil } }
            network.set(.online)
            try await client.updateInstallation()
            try await client.waitForPendingWrites()
            #expect(try await app.rows("_Installation").first?["channels"] as? [String] == ["new"])
            #expect(try await client.pendingWrites().isEmpty)
        }
    }

    @Test func aLiveQueryReconnects() async throws {
        try await TestApp.run { app in
            let network = TestNetwork()
            var events = try app.client(network: network).subscribe(to: Query<Post>()).makeAsyncIterator()
            for _ in 1...2 {
                network.sockets.current.last?.close()
                guard case .subscribed = try await events.next() else { throw BelfryError(.refused, "Not subscribed.") }
            }
            try await app.master("POST", "/classes/Post", #"{"caption":"After","views":0,"topics":[]}"#)
            guard case .created(let post) = try await events.next() else { throw BelfryError(.refused, "No event.") }
            #expect(post.caption == "After")
        }
    }
}
