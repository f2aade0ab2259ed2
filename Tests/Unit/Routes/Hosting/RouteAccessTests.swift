import APITestSupport
import ParseCore
import Testing

/// Every route with every kind of key. The table is written by hand, so that opening a route takes two edits.
struct RouteAccessTests {
    private enum Requirement: Equatable {
        case nothing
        /// A master key, or one with the scope `metrics`, and no app id.
        case metricsKey
        case clientKey
        /// A master key, or a key with all of these scopes. With none listed, no scope will do.
        case master([String])
        /// The same on Parse's class routes, where a client's refusal has a code.
        case masterOfClass([String])
    }

    private struct Rule {
        let method: String
        /// The path as the OpenAPI document has it.
        let path: String
        let requirement: Requirement
        /// Whether the read-only key is refused.
        let writes: Bool
        let isBatchable: Bool

        init(_ call: String, _ requirement: Requirement, writes: Bool = false, batch: Bool = true) {
            let words = call.splitBytes(at: " ")
            method = words[0]
            path = words[1]
            self.requirement = requirement
            self.writes = writes
            isBatchable = batch
        }

        var isKeyless: Bool { requirement == .nothing || requirement == .metricsKey }

        /// A batch holds no files, so there a script's name is read as the id of a push.
        var inBatch: Rule { path.hasSuffix(".js") ? Rule("GET /push/{id}", .master(RouteAccessTests.push)) : self }

        /// Names nothing that exists, so that a caller who is let in changes little.
        var samplePath: String {
            path.replacing("/schemas/{class}", with: "/schemas/_Installation").replacing(/\{\w+\}/, with: "None")
        }
    }

    private static let installations = ["installations"]
    private static let push = ["push"]
    private static let config = ["config"]
    private static let analytics = ["analytics"]

    private static let rules: [Rule] = [
        Rule("GET /health", .nothing),
        Rule("GET /healthz", .nothing),
        Rule("GET /readyz", .nothing),
        Rule("GET /openapi.json", .nothing),
        Rule("GET /push/web.js", .nothing),
        Rule("GET /push/web-worker.js", .nothing),
        Rule("GET /metrics", .metricsKey),

        Rule("POST /installations", .clientKey, writes: true),
        Rule("GET /installations", .masterOfClass(installations)),
        Rule("GET /installations/{id}", .clientKey),
        Rule("PUT /installations/{id}", .clientKey, writes: true),
        Rule("DELETE /installations/{id}", .masterOfClass(installations), writes: true),
        Rule("GET /installations/{objectId}/pushes", .master(installations)),
        Rule("GET /installations/{objectId}/events", .master(installations + analytics)),
        Rule("POST /classes/_Installation", .clientKey, writes: true),
        Rule("GET /classes/_Installation", .masterOfClass(installations)),
        Rule("GET /classes/_Installation/{id}", .clientKey),
        Rule("PUT /classes/_Installation/{id}", .clientKey, writes: true),
        Rule("DELETE /classes/_Installation/{id}", .masterOfClass(installations), writes: true),
        Rule("GET /aggregate/_Installation", .master(installations)),
        Rule("DELETE /purge/_Installation", .master(installations), writes: true),
        Rule("GET /schemas", .master(installations)),
        Rule("POST /schemas", .master(installations), writes: true),
        Rule("GET /schemas/{class}", .master(installations)),
        Rule("POST /schemas/{class}", .master(installations), writes: true),
        Rule("PUT /schemas/{class}", .master(installations), writes: true),
        Rule("DELETE /schemas/{class}", .master(installations), writes: true),

        Rule("GET /classes/_User", .masterOfClass([])),
        Rule("GET /classes/{class}", .clientKey),
        Rule("POST /classes/{class}", .clientKey, writes: true),
        Rule("PUT /classes/{class}", .clientKey, writes: true),
        Rule("DELETE /classes/{class}", .clientKey, writes: true),
        Rule("GET /classes/{class}/{id}", .clientKey),
        Rule("POST /classes/{class}/{id}", .clientKey, writes: true),
        Rule("PUT /classes/{class}/{id}", .clientKey, writes: true),
        Rule("DELETE /classes/{class}/{id}", .clientKey, writes: true),

        Rule("POST /push", .master(push), writes: true),
        Rule("GET /push", .master(push)),
        Rule("POST /push/preview", .master(push)),
        Rule("GET /push/channels", .master(push)),
        Rule("GET /push/web-key", .clientKey),
        Rule("GET /push/policy", .master(push)),
        Rule("PUT /push/policy", .master(push), writes: true),
        Rule("GET /push/{id}", .master(push)),
        Rule("PUT /push/{id}", .master(push), writes: true),
        Rule("GET /push/{id}/request", .master(push)),
        Rule("GET /push/{id}/waiting", .master(push)),
        Rule("POST /push/{id}/cancel", .master(push), writes: true),
        Rule("POST /push/{id}/pause", .master(push), writes: true),
        Rule("POST /push/{id}/resume", .master(push), writes: true),
        Rule("POST /push/{id}/launch", .master(push), writes: true),
        Rule("GET /push/{id}/installations/{objectId}", .master(push)),
        Rule("POST /automations", .master(push), writes: true),
        Rule("POST /automations/preview", .master(push)),
        Rule("GET /automations", .master(push)),
        Rule("GET /automations/{id}", .master(push)),
        Rule("PUT /automations/{id}", .master(push), writes: true),
        Rule("DELETE /automations/{id}", .master(push), writes: true),
        Rule("POST /automations/{id}/pause", .master(push), writes: true),
        Rule("POST /automations/{id}/resume", .master(push), writes: true),
        Rule("GET /automations/{id}/runs", .master(push)),
        Rule("GET /automations/{id}/installations/{objectId}", .master(push)),
        Rule("GET /classes/_PushStatus", .masterOfClass(push)),
        Rule("GET /classes/_PushStatus/{id}", .masterOfClass(push)),
        Rule("PUT /classes/_PushStatus/{id}", .masterOfClass(push), writes: true),
        Rule("DELETE /classes/_PushStatus/{id}", .masterOfClass(push), writes: true),
        Rule("POST /push_audiences", .master(push), writes: true),
        Rule("GET /push_audiences", .master(push)),
        Rule("GET /push_audiences/{id}", .master(push)),
        Rule("PUT /push_audiences/{id}", .master(push), writes: true),
        Rule("DELETE /push_audiences/{id}", .master(push), writes: true),
        Rule("POST /classes/_Audience", .masterOfClass(push), writes: true),
        Rule("GET /classes/_Audience", .masterOfClass(push)),
        Rule("GET /classes/_Audience/{id}", .masterOfClass(push)),
        Rule("PUT /classes/_Audience/{id}", .masterOfClass(push), writes: true),
        Rule("DELETE /classes/_Audience/{id}", .masterOfClass(push), writes: true),

        Rule("GET /config", .clientKey),
        Rule("PUT /config", .master(config), writes: true),
        Rule("GET /config/versions", .master(config)),
        Rule("GET /config/versions/{number}", .master(config)),
        Rule("GET /config/diff", .master(config)),
        Rule("POST /config/rollback", .master(config), writes: true),
        Rule("POST /config/scheduled", .master(config), writes: true),
        Rule("GET /config/scheduled", .master(config)),
        Rule("DELETE /config/scheduled/{id}", .master(config), writes: true),
        Rule("POST /config/scheduled/{id}/resume", .master(config), writes: true),
        Rule("POST /config/experiments", .master(config), writes: true),
        Rule("GET /config/experiments", .master(config)),
        Rule("GET /config/experiments/{id}", .master(config)),
        Rule("POST /config/experiments/{id}/stop", .master(config), writes: true),
        Rule("POST /config/experiments/{id}/ship", .master(config), writes: true),
        Rule("GET /config/explain", .master(config)),
        Rule("GET /config/stream", .clientKey, batch: false),
        Rule("POST /ofrep/v1/evaluate/flags", .clientKey, batch: false),
        Rule("POST /ofrep/v1/evaluate/flags/{key}", .clientKey, batch: false),

        Rule("POST /events/{name}", .clientKey),
        Rule("POST /events", .master(analytics), writes: true),
        Rule("GET /analytics/events", .master(analytics)),
        Rule("DELETE /analytics/events/{name}", .master(analytics), writes: true),
        Rule("GET /analytics/series", .master(analytics)),
        Rule("GET /analytics/views", .master(analytics)),
        Rule("GET /analytics/views/{name}", .master(analytics)),
        Rule("PUT /analytics/views/{name}", .master(analytics), writes: true),
        Rule("DELETE /analytics/views/{name}", .master(analytics), writes: true),
        Rule("GET /analytics/active", .master(analytics)),
        Rule("GET /analytics/retention", .master(analytics)),
        Rule("GET /analytics/funnel", .master(analytics)),
        Rule("GET /analytics/export", .master(analytics), batch: false),
        Rule("POST /privacy/export", .master(installations + analytics), batch: false),
        Rule("POST /privacy/erase", .master(installations + analytics), writes: true),

        Rule("GET /hooks/functions", .master([])),
        Rule("POST /hooks/functions", .master([]), writes: true),
        Rule("GET /hooks/functions/{name}", .master([])),
        Rule("PUT /hooks/functions/{name}", .master([]), writes: true),
        Rule("GET /hooks/triggers", .master([])),
        Rule("POST /hooks/triggers", .master([]), writes: true),
        Rule("GET /hooks/triggers/{class}/{trigger}", .master([])),
        Rule("PUT /hooks/triggers/{class}/{trigger}", .master([]), writes: true),
        Rule("POST /functions/{name}", .clientKey),
        Rule("POST /batch", .clientKey, batch: false),
        Rule("POST /import", .master([]), writes: true, batch: false),
        Rule("GET /serverInfo", .master([])),
    ]

    private enum CallerRole: Equatable {
        case stranger, client, readOnly, master
        case scoped([String])
    }

    private enum Outcome: Equatable {
        /// The route ran, whatever it made of the empty request.
        case admitted
        case refused(status: Int, code: Int?)
        case refusedItem(code: Int)
    }

    private static let clientKeys = [
        "clientKey": "X-Parse-Client-Key", "javascriptKey": "X-Parse-Javascript-Key",
        "restAPIKey": "X-Parse-REST-API-Key", "dotNetKey": "X-Parse-Windows-Key",
    ]
    private static let scopeSets = [
        push, installations, config, analytics, installations + analytics, push + installations + config + analytics,
    ]

    @Test func everyRouteHasARule() async throws {
        try await InProcessServer.run { belfry in
            let paths = try #require(try await belfry.client.get("/openapi.json")["paths"]?.object)
            let served = paths.flatMap { path, item in
                (item.object?.keys ?? []).filter { item[$0]?["responses"] != nil }.map { "\($0.uppercased()) \(path)" }
            }
            // Only `belfry dev` serves the inbox, and `OpenAPITests` tries its keys.
            let ruled = Self.rules.map { "\($0.method) \($0.path)" } + ["GET /simulator/inbox"]
            #expect(Set(served).symmetricDifference(ruled) == [])
        }
    }

    @Test(arguments: [true, false])
    func eachKeyOpensWhatItsRuleSays(hasClientKeys: Bool) async throws {
        try await InProcessServer.run(settings: Self.settings(hasClientKeys: hasClientKeys)) { belfry in
            for (headers, role) in Self.callers(hasClientKeys: hasClientKeys) {
                let caller = belfry.caller(sending: headers)
                for rule in Self.rules {
                    let direct = Self.expected(of: rule, for: role, headers: headers)
                    let alone = try await call(rule, as: caller)
                    let asItem = try await callInBatch(rule, as: caller)
                    #expect(alone == direct, "\(rule.method) \(rule.path) with \(headers)")
                    let itemAlone = Self.expected(of: rule.inBatch, for: role, headers: headers)
                    #expect(
                        asItem == Self.expectedInBatch(of: rule.inBatch, for: role, alone: itemAlone),
                        "\(rule.method) \(rule.path) in a batch with \(headers)")
                }
            }
        }
    }

    private static func settings(hasClientKeys: Bool) -> JSONObject {
        let apiKeys: [JSON] = scopeSets.map {
            ["name": .string($0.joined()), "key": "key-\($0.joined())", "scopes": .array($0.map(JSON.string))]
        }
        let keys = JSONObject(hasClientKeys ? clientKeys.keys.map { ($0, .string("the-\($0)")) } : [])
        return keys.merging(["apiKeys": .array(apiKeys), "trustProxy": "loopback"])
    }

    private static func callers(hasClientKeys: Bool) -> [([String: String], CallerRole)] {
        let app = "X-Parse-Application-Id"
        let master = "X-Parse-Master-Key"
        let withoutKey: CallerRole = hasClientKeys ? .stranger : .client
        var callers: [([String: String], CallerRole)] = [
            ([:], .stranger),
            ([master: "the-master-key"], .stranger),
            ([app: "other", master: "the-master-key"], .stranger),
            ([app: "app"], withoutKey),
            ([app: "app", "X-Parse-Client-Key": "wrong"], withoutKey),
            ([app: "app", master: "wrong"], withoutKey),
            ([app: "app", master: "the-clientKey"], withoutKey),
            ([app: "app", master: "wrong", "X-Parse-Client-Key": "the-clientKey"], .client),
            ([app: "app", master: "the-read-only-key"], .readOnly),
            ([app: "app", master: "the-master-key"], .master),
        ]
        for (setting, header) in clientKeys { callers.append(([app: "app", header: "the-\(setting)"], .client)) }
        for scopes in scopeSets { callers.append(([app: "app", master: "key-\(scopes.joined())"], .scoped(scopes))) }
        for key in ["the-master-key", "the-read-only-key", "key-push"] {
            callers.append(([app: "app", master: key, "X-Forwarded-For": "192.0.2.7"], .stranger))
        }
        return callers
    }

    private static func expected(of rule: Rule, for role: CallerRole, headers: [String: String]) -> Outcome {
        switch (rule.requirement, role) {
        case (.nothing, _): .admitted
        case (.metricsKey, _):
            ["the-master-key", "the-read-only-key"].contains(headers["X-Parse-Master-Key"])
                && headers["X-Forwarded-For"] == nil ? .admitted : .refused(status: 403, code: nil)
        case (_, .stranger), (.master, .client): .refused(status: 403, code: nil)
        case (.masterOfClass, .client): .refused(status: 400, code: 119)
        case (_, .readOnly): rule.writes ? .refused(status: 400, code: 119) : .admitted
        case (_, .master), (.clientKey, _): .admitted
        case (.master(let needed), .scoped(let held)), (.masterOfClass(let needed), .scoped(let held)):
            !needed.isEmpty && needed.allSatisfy(held.contains) ? .admitted : .refused(status: 403, code: 119)
        }
    }

    private static func expectedInBatch(of rule: Rule, for role: CallerRole, alone: Outcome) -> Outcome {
        if role == .stranger { return .refused(status: 403, code: nil) }
        if rule.isKeyless { return .refused(status: 400, code: 107) }
        if !rule.isBatchable { return .refusedItem(code: 107) }
        return alone == .admitted ? .admitted : .refusedItem(code: 119)
    }

    private func call(_ rule: Rule, as caller: Client) async throws -> Outcome {
        var caller = caller
        if ["/healthz", "/readyz", "/metrics"].contains(rule.path) { caller.prefix = "" }
        // The stream's body would never end.
        let reply = try await caller.send(rule.path == "/config/stream" ? "HEAD" : rule.method, rule.samplePath)
        let isRefused =
            reply.status == 403 || reply.code == 119 || !(200..<500).contains(reply.status)
            || reply.error.contains("no route")
        return isRefused ? .refused(status: reply.status, code: reply.code) : .admitted
    }

    private func callInBatch(_ rule: Rule, as caller: Client) async throws -> Outcome {
        let reply = try await caller.batch([(rule.method, rule.samplePath, [:])])
        guard let item = reply.json.array?.first else { return .refused(status: reply.status, code: reply.code) }
        guard let code = item["error"]?["code"]?.int else { return .admitted }
        let isUnbatchable = item["error"]?["error"]?.string?.contains("cannot be part of a batch") == true
        return [1, 119].contains(code) || isUnbatchable ? .refusedItem(code: code) : .admitted
    }
}
