import APITestSupport
import Foundation
import ParseCore
import TestSupport
import Testing

/// What `/metrics` reports, and who may read it.
struct MetricsTests {
    private static let certificate: JSONObject = ["cert": "mock/client.pem", "token": .null, "topic": .null]

    private static let apiKeys: JSON = [
        ["name": "scores", "key": "scoped", "scopes": ["push"]],
        ["name": "prometheus", "key": "watcher", "scopes": ["metrics"]],
    ]

    @Test func aScrapeFromLoopbackNeedsAKey() async throws {
        try await Deployment.run { belfry in
            let reply = try await belfry.bare.get("/metrics")
            #expect(reply.status == 403 && reply.error.contains("scope metrics"))
        }
    }

    @Test func aScrapeNeedsTheScopeMetricsOrAMasterKey() async throws {
        let settings: JSONObject = ["masterKeyIps": "10.0.0.0/8", "trustProxy": "loopback", "apiKeys": Self.apiKeys]
        try await Deployment.run(settings: settings) { belfry in
            let cases: [([String: String], Int)] = [
                ([:], 403), (["X-Forwarded-For": "10.1.2.3"], 403), (["Authorization": "Bearer watcher"], 200),
                (["Authorization": "Bearer the-master-key"], 200), (["Authorization": "bearer the-read-only-key"], 200),
                (["Authorization": "Bearer scoped"], 403), (["Authorization": "Bearer"], 403),
                (["Authorization": "Basic the-master-key"], 403), (["X-Parse-Master-Key": "watcher"], 403),
                (["X-Parse-Master-Key": "watcher", "X-Forwarded-For": "10.1.2.3"], 200),
                (["X-Parse-Master-Key": "watcher", "X-Forwarded-For": "10.1.2.3, 203.0.113.9"], 403),
            ]
            for (headers, status) in cases {
                let reply = try await belfry.bare.with(headers).get("/metrics")
                #expect(reply.status == status, "\(headers)")
            }
        }
    }

    @Test func theScopeMetricsOpensNothingElse() async throws {
        try await Deployment.run(settings: ["apiKeys": Self.apiKeys, "clientKey": "phones"]) { belfry in
            let watcher = belfry.client.with(["X-Parse-Master-Key": "watcher", "Authorization": "Bearer watcher"])
            for path in ["/config", "/config/versions", "/installations", "/push", "/analytics/events", "/serverInfo"] {
                let reply = try await watcher.get(path)
                #expect(reply.status == 403, "\(path)")
            }
            let save = try await watcher.post("/installations", device(1))
            #expect(save.status == 403)
        }
    }

    @Test(arguments: [
        ("belfry-push", "belfry_push_queue_devices"), ("belfry-config", "belfry_config_version"),
        ("belfry-analytics", "belfry_event_requests_refused_total"),
    ])
    func eachExecutableReportsItsOwnService(executable: String, own: String) async throws {
        try await Deployment.run(command: [executable]) { belfry in
            let values = try await belfry.scrape()
            let names = ["belfry_push_queue_devices", "belfry_config_version", "belfry_event_requests_refused_total"]
            #expect(names.filter { values[$0] != nil } == [own])
            #expect(values["belfry_database_up"] == 1)
            #expect(values["process_resident_memory_bytes"] ?? 0 > 1e6 && values["process_cpu_seconds_total"] ?? 0 > 0)
            #expect(try await belfry.bare.with(["X-Forwarded-For": "127.0.0.1"]).get("/metrics").status == 403)
            #expect(try await belfry.master.get("/metrics").status == 404)
        }
    }

    @Test func requestsAreCountedByPatternWhateverCallersSend() async throws {
        try await Deployment.run { belfry in
            for number in 0..<3 {
                _ = try await belfry.master.get("/installations/odd\(number)")
                _ = try await belfry.bare.send(["PROPFIND", "LOCK", "MKCOL"][number], "/odd%22\(number)")
            }
            try await belfry.client.post("/config", ["_method": "GET"])
            let values = try await belfry.scrape()
            #expect(values[#"belfry_http_requests_total{route="/config",method="GET",status="200"}"#] == 1)
            #expect(values[#"belfry_http_requests_total{route="none",method="other",status="404"}"#] == 3)
            let counts = values.filter { $0.key.hasPrefix(#"belfry_http_requests_total{route="/installations/:"#) }
            #expect(Array(counts.values) == [3] && counts.keys.allSatisfy { $0.hasSuffix(#"status="404"}"#) })
            #expect(!values.keys.contains { $0.contains("odd") })

            let name = "belfry_http_request_duration_seconds"
            let labels = #"route="none",method="other""#
            #expect(values["\(name)_count{\(labels)}"] == 3 && values["\(name)_sum{\(labels)}"] ?? 0 > 0)
            #expect(values["\(name)_bucket{\(labels),le=\"+Inf\"}"] == 3)
        }
    }

    @Test func forwardedRequestsAreCountedByDestination() async throws {
        try await Deployment.withPeer(asUpstream: false) { belfry, peer in
            try belfry.configure(settings: ["upstream": "\(peer.origin)/up", "configUrl": .string(peer.origin)])
            try await belfry.restart()
            try await peer.script("/up/classes", ["status": 418, "text": "{}"])
            try await peer.script("/parse/config", ["status": 200, "text": "{}"])
            _ = try await (belfry.client.get("/classes/Ship"), belfry.client.get("/config"))
            let values = try await belfry.scrape()
            let start = #"belfry_http_requests_total{route="forwarded","#
            #expect(values[start + #"method="GET",destination="upstream",status="418"}"#] == 1)
            #expect(values[start + #"method="GET",destination="config",status="200"}"#] == 1)
        }
    }

    @Test func gatewayAnswersAreCountedByReason() async throws {
        try await Deployment.run { belfry in
            try await belfry.seed(0..<3)
            try await belfry.install(device(3, ["deviceToken": .string(token(3, prefix: "dead0410"))]))
            try await belfry.install(
                device(4, ["deviceType": "android", "deviceToken": .string(token(4, prefix: "bad00401"))]))
            try await belfry.deliver()
            let answers = try await belfry.scrape().filter { $0.key.hasPrefix("belfry_gateway_answers_total") }
            let expected: [String: Double] = [
                #"belfry_gateway_answers_total{gateway="apns",outcome="accepted",reason="OK"}"#: 3,
                #"belfry_gateway_answers_total{gateway="apns",outcome="token_dead",reason="Unregistered"}"#: 1,
                #"belfry_gateway_answers_total{gateway="fcm",outcome="accepted",reason="OK"}"#: 0,
                #"belfry_gateway_answers_total{gateway="fcm",outcome="rejected",reason="SENDER_ID_MISMATCH"}"#: 1,
                #"belfry_gateway_answers_total{gateway="web",outcome="accepted",reason="OK"}"#: 0,
                #"belfry_gateway_answers_total{gateway="expo",outcome="accepted",reason="OK"}"#: 0,
            ]
            #expect(answers == expected)
        }
    }

    @Test func theQueueShowsWhatWaitsForAGatewayThatIsDown() async throws {
        try await Deployment.run { belfry in
            try await belfry.seed(0..<5)
            try await belfry.mock.inject(["outageMs": 500_000])
            try await belfry.push(["push_time": .string((Timestamp.now + .seconds(86_400)).iso)])
            let id = try await belfry.push()
            var values = try await belfry.scrape(until: #"belfry_pushes_held{gateway="apns"}"#) { $0 == 1 }
            #expect(values["belfry_push_queue_devices"] == 5)
            #expect(values[#"belfry_pushes{state="running"}"#] == 1)
            #expect(values[#"belfry_pushes{state="scheduled"}"#] == 1)

            try await belfry.mock.reset()
            try await belfry.finish(id)
            values = try await belfry.scrape()
            #expect(values["belfry_push_queue_devices"] == 0 && values[#"belfry_pushes_held{gateway="apns"}"#] == 0)
            #expect(
                values.filter { $0.key.hasPrefix("belfry_push_queue_age_seconds") }.map(\.value) == [0, 0, 0, 0, 0])
        }
    }

    @Test func workThatIsDueAndNotTakenAges() async throws {
        try await Deployment.run(push: ["sendWindow": 250, "requestTimeoutMs": 120_000]) { belfry in
            try await belfry.seed(0..<600)
            try await belfry.mock.inject(["latencyMs": 500_000])
            try await belfry.push()
            let values = try await belfry.scrape(until: #"belfry_push_queue_age_seconds{queue="apns"}"#) { $0 > 1 }
            #expect(values[#"belfry_push_queue_age_seconds{queue="fcm"}"#] == 0)
        }
    }

    @Test func theConfigsVersionAndItsWaitingWebhookCallsShow() async throws {
        try await Deployment.withPeer(asUpstream: false) { belfry, receiver in
            try await receiver.script("/hook", ["status": 500, "text": "{}"])
            try await belfry.setTrigger("@Config", "afterSave", url: "\(receiver.origin)/hook")
            try await belfry.master.put("/config", ["params": ["a": 1]])
            let age = #"belfry_webhook_oldest_call_age_seconds{service="config"}"#
            let values = try await belfry.scrape(until: age) { $0 > 0 }
            #expect(values["belfry_config_version"] == 1)
            #expect(values[#"belfry_webhook_calls_waiting{service="config"}"#] == 1)
            #expect(values[#"belfry_webhook_calls_waiting{service="push"}"#] == 0)
        }
    }

    @Test func aScrapeAnswersWithTheRestWhileTheDatabaseFails() async throws {
        try await Deployment.run(apns: Self.certificate) { belfry in
            for (table, service) in [("installation", "push"), ("feed", "push"), ("event", "analytics")] {
                try belfry.database.run("ALTER TABLE \(table) RENAME TO lost_\(table)", in: service)
            }
            #expect(try await belfry.client.post("/events/AppOpened").status >= 500)
            #expect(try await belfry.master.post("/events", ["events": 1]).status == 400)
            let values = try await belfry.scrape()
            #expect(values["belfry_database_up"] == 0 && values["belfry_push_queue_devices"] == nil)
            #expect(values["belfry_config_version"] == 0 && values["belfry_event_requests_refused_total"] == 1)
            let labels = #"{credential="push.ios",topic="com.example.belfry"}"#
            #expect(values["belfry_certificate_expiry_timestamp_seconds" + labels] ?? 0 > Double(Timestamp.now.seconds))
        }
    }

    @Test(.disabled(if: TestDatabase.isPostgres, "Belfry cannot see a database server's disk."))
    func theAlertsNameOnlyServedMetricsAndTheManualNamesAll() async throws {
        func names(in file: String) throws -> Set<String> {
            let text = try String(contentsOfFile: "\(Workspace.testsFolder)/../\(file)", encoding: .utf8)
            return Set(text.matches(of: /(?:belfry|process)_[a-z_]+/).map { String($0.output) })
        }
        let settings: JSONObject = ["appData": true, "liveQuery": ["classNames": ["Post"]]]
        try await Deployment.run(settings: settings, apns: Self.certificate) { belfry in
            _ = try await belfry.bare.get("/healthz")
            let served = Set(try await belfry.scrape().keys.map { String($0.prefix { $0 != "{" }) })
            let alerted = try names(in: "Deploy/prometheus-alerts.yml")
            #expect(!alerted.isEmpty && alerted.subtracting(served) == [])
            let families = Set(served.map { $0.replacing(/_(bucket|sum|count)$/, with: "") })
            #expect(try families.symmetricDifference(names(in: "docs/monitoring.md")) == [])
        }
    }
}

extension Deployment {
    /// The values by name and labels. Every scrape is checked to have no series and no heading twice.
    fileprivate func scrape() async throws -> [String: Double] {
        let reply = try await scraper.get("/metrics")
        try #require(reply.status == 200 && reply.headers["content-type"]?.hasPrefix("text/plain") == true, "\(reply)")
        let lines = String(decoding: reply.body, as: UTF8.self).split(separator: "\n")
        let samples = try lines.filter { !$0.hasPrefix("#") }.map { line in
            let parts = try #require(line.wholeMatch(of: /(.+) (\S+)/))
            return (String(parts.1), try #require(Double(parts.2)))
        }
        let values = Dictionary(samples) { $1 }
        #expect(Set(lines).count == lines.count && values.count == samples.count)
        return values
    }

    func scrape(until series: String, _ fits: (Double) -> Bool) async throws -> [String: Double] {
        try await eventually(series) {
            let values = try await scrape()
            return values[series].map(fits) == true ? values : nil
        }
    }
}
