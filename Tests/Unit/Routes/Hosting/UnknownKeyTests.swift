import APITestSupport
import ParseCore
import Testing

/// A key that a route would not act on is refused by name, and what the SDKs send is not.
struct UnknownKeyTests {
    private static let push: JSONObject = ["channels": ["news"], "data": ["alert": "Hi"]]

    @Test func aPushWithAnUnknownKeyIsNotSent() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.install(device(1))
            let extras: JSONObject = [
                "pushTime": "2100-01-01T00:00:00Z", "send_after": 60, "dry_run": true, "alert": "Hi",
            ]
            for (key, value) in extras {
                let body = JSON.object(Self.push.merging([key: value]))
                for path in ["/push", "/push/preview"] {
                    expectRefusal(try await belfry.master.post(path, body), code: 115, naming: key)
                }
                let item = try await belfry.master.batch([("POST", "/push", body)]).json.array?.first?["error"]
                #expect(item?["code"] == 115 && item?["error"]?.string?.contains(key) == true)
            }
            let hinted = try await belfry.master.post("/push", .object(Self.push.merging(["pushTime": 1])))
            #expect(hinted.error.hasSuffix("Did you mean push_time?"))
            expectRefusal(
                try await belfry.master.post("/push?urgent=true", .object(Self.push)), code: 115, naming: "urgent")
            let withoutEffect: [(JSONObject, String)] = [
                (["push_time": "2100-01-01T00:00:00Z", "local_time": true], "local_time"),
                (["notification": ["title": "Hi"], "rawPayload": ["data": [:]]], "notification"),
                (["experiment": ["percent": 20, "a": [:], "b": ["push_time": "2100-01-01T00:00:00Z"]]], "percent"),
            ]
            for (keys, name) in withoutEffect {
                let reply = try await belfry.master.post("/push", .object(Self.push.merging(keys)))
                expectRefusal(reply, code: 115, naming: name)
            }
            #expect(try await belfry.master.get("/push").results == [])
        }
    }

    @Test func aConfigWithAnUnknownKeyDoesNotGoLive() async throws {
        try await InProcessServer.run { belfry in
            let bodies: [(JSON, String)] = [
                (["params": ["a": 1], "at": "2100-01-01T00:00:00Z"], "at"),
                (["params": ["a": ["__op": "Increment", "amount": 1, "max": 5]]], "max"),
                (["params": ["apiKey": "hush"], "masterKeyOnly": ["apikey": true]], "apikey"),
            ]
            for (body, key) in bodies {
                expectRefusal(try await belfry.master.put("/config", body), code: 107, naming: "\"\(key)\"")
            }
            #expect(try await belfry.versionNumbers() == [])
        }
    }

    @Test func aReportRefusesAFilterThatItWouldNotApply() async throws {
        try await InProcessServer.run { belfry in
            let calls = [
                ("active?by=plan", "by"), ("retention?step=week", "step"), ("active?days=3", "days"),
                ("funnel?steps=%5B%22a%22,%22b%22%5D&where=%7B%7D", "where"), ("series?event=a&of=amount", "of"),
                ("export?where=%7B%7D", "where"), ("series?event=a&groupBy=b", "groupBy"),
                ("series?event=a&event=b", "event"), ("series?event=a&from=2025-01-01&last=3", "last"),
                ("series?event=a&limit=7", "limit"),
            ]
            for (call, key) in calls {
                expectRefusal(try await belfry.master.get("/analytics/\(call)"), code: 102, naming: key)
            }
        }
    }

    @Test func nestedKeysAreCheckedToo() async throws {
        try await InProcessServer.run { belfry in
            let subquery: JSON = ["className": "_Installation", "wehre": ["badge": 1]]
            let selection: JSON = ["badge": ["$select": ["query": subquery, "key": "badge"]]]
            let item: JSON = ["method": "POST", "path": "/parse/installations", "body": device(1), "headers": [:]]
            let wide = JSON.object(JSONObject((1...9).map { ("d\($0)", "x") }))
            let near: JSON = ["$nearSphere": [0, 0], "$maxDistance": 1, "$maxDistanceInMiles": 1]
            let calls: [(path: String, body: JSON, code: Int, key: String)] = [
                ("/batch", ["requests": [item]], 107, "headers"),
                ("/batch", ["requests": [], "transaction": "true"], 107, "transaction"),
                ("/events", ["events": [["name": "Paid"], ["name": "Paid", "timestamp": 1]]], 107, "timestamp"),
                ("/events", ["events": [["name": "Paid", "dimensions": wide]]], 107, "d9"),
                ("/events", ["events": [["name": "Paid", "push_hash": "a"]]], 107, "push_hash"),
                ("/installations", device(1, ["score": ["__op": "Increment", "amount": 1, "max": 5]]), 107, "max"),
                ("/installations?limit=1", ["_method": "GET", "limit": 2], 102, "limit"),
                ("/installations", ["_method": "GET", "where": ["place": near]], 102, "$maxDistanceInMiles"),
                ("/hooks/functions/a", ["_method": "PUT", "__op": "Remove", "url": "http://127.0.0.1:9"], 143, "__op"),
                ("/push", ["where": ["$or": [selection]]], 115, "wehre"),
                ("/privacy/erase", ["where": .string(selection.text)], 102, "wehre"),
            ]
            for call in calls {
                expectRefusal(try await belfry.master.post(call.path, call.body), code: call.code, naming: call.key)
            }
            for key in ["default", "targetClass", "required", "__op"] {
                let change: JSON = ["fields": ["a": ["type": "String", key: "x"]]]
                expectRefusal(try await belfry.master.put("/schemas/_Installation", change), code: 107, naming: key)
            }
            #expect(try await belfry.count() == 0)
            #expect(try await belfry.eventTotals() == [:])
        }
    }

    @Test func everyRouteRefusesAnUnknownParameterAndTakesThoseThatAreDescribed() async throws {
        try await InProcessServer.run { belfry in
            let document = try await belfry.client.get("/openapi.json").json
            let paths = try #require(document["paths"]?.object)
            // Probes, what takes a phone's or a function's own keys, and what refuses everything.
            let exempt = [
                "/health", "/healthz", "/readyz", "/metrics", "/openapi.json", "/simulator/inbox", "/events/{name}",
                "/functions/{name}", "/classes/{class}", "/classes/{class}/{id}", "POST /schemas",
                "POST /schemas/{class}", "/push/web.js", "/push/web-worker.js",
            ]
            func resolved(_ json: JSON?) -> JSON? {
                guard let reference = json?["$ref"]?.string else { return json }
                return reference.splitBytes(at: "/").dropFirst().reduce(Optional(document)) { $0?[$1] }
            }
            for (path, item) in paths where !exempt.contains(path) {
                for (name, operation) in item.object ?? [:] where operation["responses"] != nil {
                    let method = name.uppercased()
                    guard !exempt.contains("\(method) \(path)") else { continue }
                    let sample = path.replacing(/\{\w+\}/, with: "None")
                    // The stream's body would never end.
                    let refusal = try await belfry.master.send(
                        path == "/config/stream" ? "HEAD" : method, sample + "?stranger=1")
                    #expect(refusal.status == 400, "\(method) \(path)")
                    #expect(path == "/config/stream" || refusal.description.contains("stranger"), "\(method) \(path)")

                    let content = resolved(operation["requestBody"])?["content"]?["application/json"]
                    let inURL = (operation["parameters"]?.array ?? []).compactMap(resolved).filter {
                        $0["in"] == "query"
                    }
                    let schema = resolved(content?["schema"])
                    let parts = [schema] + (schema?["allOf"]?.array ?? []).map(resolved)
                    let keys =
                        parts.flatMap { $0?["properties"]?.object?.keys ?? [] }
                        + inURL.compactMap { $0["name"]?.string }
                    guard !keys.isEmpty else { continue }
                    let body = JSON.object(JSONObject(keys.map { ($0, .null) }))
                    let reply = try await belfry.master.send(method, sample, body: body.bytes)
                    #expect(!reply.description.contains("does not take"), "\(method) \(path)")
                }
            }
        }
    }

    @Test func whatTheSDKsSendIsTaken() async throws {
        try await InProcessServer.run { belfry in
            let swiftQuery: JSON = [
                "className": "_Installation", "where": [:], "limit": 100, "skip": 0, "_method": "GET",
            ]
            let androidQuery: JSON = ["className": "_Installation", "where": [:], "fields": "badge"]
            let hook: JSONObject = ["functionName": "hello", "url": "http://127.0.0.1:9/hello"]
            let calls: [(String, JSON)] = [
                ("/push", .object(Self.push.merging(["push_time": "2100-01-01T09:00:00", "local_time": true]))),
                ("/push/preview", ["where": ["badge": ["$select": ["query": swiftQuery, "key": "badge"]]]]),
                ("/push/preview", ["where": ["badge": ["$select": ["query": androidQuery, "key": "badge"]]]]),
                ("/classes/_User", ["_method": "GET", "where": [:], "limit": 0, "count": 1]),
                ("/aggregate/_Installation", ["_method": "GET", "distinct": "badge", "where": [:], "hint": "_id_"]),
                ("/push_audiences?limit=1000", ["_method": "GET"]),
                ("/schemas/_Installation", ["_method": "DELETE", "className": "_Installation", "fields": [:]]),
                ("/hooks/functions", .object(hook)),
                ("/hooks/functions/hello", .object(hook.merging(["_method": "PUT"]))),
            ]
            for (path, body) in calls {
                let reply = try await belfry.master.post(path, body)
                #expect(reply.status == 200, "\(path): \(reply)")
            }
            let renamed = JSON.object(hook.merging(["functionName": "goodbye"]))
            expectRefusal(
                try await belfry.master.put("/hooks/functions/hello", renamed), code: 143, naming: "functionName")
            #expect(try await belfry.client.post("/events/Paid?a=1", ["name": "Paid", "spare": 1]).json == [:])
            try await belfry.install(device(1, ["spare": 1]))
        }
    }

    @Test func openFeatureGetsItsRefusalsInItsOwnForm() async throws {
        try await InProcessServer.run { belfry in
            let bodies: [(String, JSON)] = [("{", "PARSE_ERROR"), ("7", "PARSE_ERROR"), (#"{"contxt":{}}"#, "GENERAL")]
            for (text, code) in bodies {
                let one = try await belfry.client.send("POST", "/ofrep/v1/evaluate/flags/a", body: Array(text.utf8))
                let all = try await belfry.client.send("POST", "/ofrep/v1/evaluate/flags", body: Array(text.utf8))
                #expect(one.status == 400 && one["errorCode"] == code && one["key"] == "a", "\(one)")
                #expect(all.status == 400 && all["errorCode"] == code && all["errorDetails"]?.string != nil, "\(all)")
            }
        }
    }

    @Test func openFeatureIsToldWhenToComeBack() async throws {
        try await InProcessServer.run(settings: ["rateLimit": 0.01]) { belfry in
            let reply = try await eventually("the rate limit") {
                let reply = try await belfry.client.post("/ofrep/v1/evaluate/flags", [:])
                return reply.status == 200 ? nil : reply
            }
            #expect(reply.status == 429 && reply.headers["retry-after"] == "1" && reply["errorDetails"] != nil)
        }
    }

    private func expectRefusal(
        _ reply: Reply, code: Int, naming key: String, sourceLocation: SourceLocation = #_sourceLocation
    ) {
        #expect(reply.code == code && reply.error.contains(key), "\(key): \(reply)", sourceLocation: sourceLocation)
    }
}
