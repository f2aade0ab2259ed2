import APITestSupport
import Foundation
import ParseCore
import Testing

/// The front door before the three separate executables.
struct SplitTests {
    private func withSplit(settings: JSONObject = [:], _ test: (Deployment, [String: Replica]) async throws -> Void)
        async throws
    {
        try await Deployment.run(settings: settings) { belfry in
            var services: [String: Replica] = [:]
            for name in ["push", "config", "analytics"] {
                services[name] = try await Replica("belfry-\(name)", of: belfry)
            }
            let urls = JSONObject(services.map { ("\($0)Url", "http://127.0.0.1:\($1.port)") })
            // Without credentials of its own, the front door could send nothing itself.
            try belfry.configure(settings: settings.merging(urls).merging(["push": [:]]))
            try await belfry.restart()
            try await test(belfry, services)
            withExtendedLifetime(services) {}
        }
    }

    @Test func theConformanceSuitePasses() async throws {
        try await withSplit { belfry, _ in try await belfry.expectConformance() }
    }

    @Test func serverInfoSpeaksOfThePushServicesCredentials() async throws {
        try await withSplit { belfry, _ in
            // The front door waits only two seconds for the push service.
            try await waitUntil("the credentials to be known") {
                try await belfry.readOnly.get("/serverInfo")["features"]?["push"]?["hasCredentials"] == true
            }
            #expect(try await belfry.readOnly.get("/serverInfo")["readOnly"] == true)
        }
    }

    @Test(arguments: ["web.js", "web-worker.js"])
    func aSiteGetsThePushServicesScriptsWithoutAKey(name: String) async throws {
        try await withSplit { belfry, _ in
            let script = try await belfry.bare.get("/parse/push/\(name)")
            #expect(script.status == 200 && script.body.contains("belfryCommand".utf8))
            #expect(script.headers["content-type"] == "text/javascript; charset=utf-8")
            #expect(script.headers["access-control-allow-origin"] == "*")
            #expect(script.headers["cache-control"] == "private, no-cache" && script.headers["etag"] != nil)
        }
    }

    @Test func whatTheFrontDoorImportsThePushServiceFinds() async throws {
        try await withSplit { belfry, _ in
            let file = Data(device(1, ["tier": "gold"]).bytes).base64EncodedString()
            let reply = try await belfry.master.post("/import", ["name": "one.json", "base64": .string(file)])
            #expect(reply["new"] == 1)
            #expect(try await belfry.count(["tier": "gold"]) == 1)
        }
    }

    @Test func theServicesWorkTogether() async throws {
        try await withSplit { belfry, _ in
            let objectId = try await belfry.install(device(1))
            let stream = try HeldConnection(port: belfry.port)
            stream.send("GET /parse/config/stream HTTP/1.1\r\nHost: test\r\nX-Parse-Application-Id: app\r\n\r\n")
            try await stream.receive(#"{"version":0}"#)
            try await belfry.master.put(
                "/config", ["params": ["a": 1], "rules": ["a": [["where": ["channels": "news"], "value": 2]]]])
            try await stream.receive(#"{"version":1}"#)
            let phone = belfry.client.with(["X-Parse-Installation-Id": "device-1"])
            #expect(try await phone.get("/config")["params"] == ["a": 2])

            let pushId = try await belfry.push(["data": ["alert": "Ferry leaves at 9"]])
            try await belfry.finish(pushId)
            try await phone.post("/events/AppOpened", ["push_hash": "888f9dc2a271fbb1a853b6911b86d76c"])
            try await waitUntil("the open to be counted") {
                try await belfry.totals("$pushOpened", ["by": "push"]) == [pushId: 1]
            }
            #expect(try await belfry.status(pushId)["numOpened"] == 1)
            let events = try await belfry.master.get("/installations/\(objectId)/events")["results"]
            #expect(events?.array?.map { $0["name"] } == ["AppOpened"])
            expect(
                try await belfry.master.post("/privacy/erase", ["installationIds": ["device-1"]]).json,
                has: ["installations": 1, "events": 1])
        }
    }

    @Test func aBatchRunsInOrderAcrossThemAndOnce() async throws {
        try await withSplit { belfry, services in
            let path = "/parse/installations/\(try await belfry.install(device(1)))"
            let raise: JSON = [
                "method": "PUT", "path": .string(path), "body": ["badge": ["__op": "Increment", "amount": 1]],
            ]
            let items: JSON = [
                raise, ["method": "PUT", "path": "/parse/config", "body": ["params": ["a": 1]]], raise,
                ["method": "GET", "path": "/parse/hooks/functions"], ["method": "GET", "path": "/parse/config"],
            ]
            let once = belfry.master.with(["X-Parse-Request-Id": "once"])
            let results = try await once.post("/batch", ["requests": items]).json.array?.map { $0["success"] }
            #expect(
                results?.map { $0?["badge"] ?? $0?["result"] ?? $0?["params"] ?? $0 } == [1, true, 2, [], ["a": 1]])
            #expect(try await once.post("/batch", ["requests": items]).code == 159)
            #expect(try await belfry.master.post("/batch", ["requests": items, "transaction": true]).code == 107)

            // Frozen while it stores its count of requests, it would hold the lock that an event needs.
            try await waitUntil("the config service to freeze between writes") {
                services["config"]?.process.send(signal: SIGSTOP)
                let isFree = (try? belfry.database.run("UPDATE event_horizon SET at = at", in: "analytics")) != nil
                if !isFree { services["config"]?.process.send(signal: SIGCONT) }
                return isFree
            }
            #expect(
                try await belfry.master.post("/batch", ["requests": [raise, raise], "transaction": true]).json.array?
                    .count == 2)
            #expect(try await belfry.client.post("/events/AppOpened").status == 200)
            #expect(try await belfry.deliver()["sent"] == 1)
        }
    }

    @Test func everyServiceSeesTheCallersOwnAddress() async throws {
        try await withSplit(settings: ["trustProxy": ["127.0.0.1"], "masterKeyIps": ["10.0.0.0/8"]]) {
            belfry, services in
            for (service, path) in [
                ("push", "/push"), ("config", "/config/versions"), ("analytics", "/analytics/events"),
            ] {
                let forwarded = ["10.1.2.3", "10.1.2.3, 203.0.113.9"].map {
                    belfry.master.with(["X-Forwarded-For": $0])
                }
                var statuses: [Int] = []
                for client in forwarded + [belfry.master, try #require(services[service]).master] {
                    statuses.append(try await client.get(path).status)
                }
                #expect(statuses == [200, 403, 403, 403])
            }
        }
    }
}
