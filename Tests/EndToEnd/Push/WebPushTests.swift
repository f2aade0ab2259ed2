import APITestSupport
import ParseCore
import Platform
import TestSupport
import Testing

/// Pushes to browsers. The mock verifies each one's VAPID token, and decrypts it with an independent library.
struct WebPushTests {
    @Test func aBrowserGetsThePushsDataAndItsOptionsAsHeaders() async throws {
        try await Deployment.run(web: ["TTL": 60, "urgency": "low"]) { belfry in
            let query = "two?token=A%2fb%2B+c/../=="
            let rows = [
                belfry.mock.browser("one").merging(["badge": 4]),
                belfry.mock.browser(query, http1: true).merging(["localeIdentifier": "de-DE"]),
            ]
            try await belfry.seed(0..<2) { rows[$0] }
            let id = try await belfry.push([
                "data": ["alert": "Hi", "alert-de": "Hallo", "badge": "Increment", "match": 7], "priority": 10,
                "collapse_id": "Score 2–1", "expiration_interval": 3600, "link": "https://example.com/m",
            ])
            expect(try await belfry.finish(id), has: ["sent": 2])
            let first = try #require(try await belfry.mock.deliveries(to: "one").first)
            let text: JSON = [
                "alert": "Hi", "badge": 5, "match": 7, "uri": "https://example.com/m", "push_hash": .string(id),
            ]
            #expect(first["payload"] == text)
            #expect(first["headers"]?["urgency"] == "high" && first["headers"]?["topic"]?.string?.count == 32)
            #expect((3400...3600).contains(try #require(first["headers"]?["ttl"]?.string.flatMap { Int($0) })))
            expect(try await belfry.mock.deliveries(to: query).first?["payload"], has: ["alert": "Hallo", "badge": 1])

            try await belfry.deliver()
            let second = try await belfry.mock.deliveries(to: "one").last?["headers"]
            expect(second, has: ["ttl": "60", "urgency": "low"])
            #expect(second?["topic"] == nil)
            let stats = try await belfry.mock.stats()
            expect(stats, has: ["accepted": 4, "warnings": [:]])
            #expect(stats["web"]?["distinctJwts"] == 1 && stats["webHttp1"]?["distinctJwts"] == 1)

            // A token that is refused is signed anew.
            try await belfry.mock.inject(["expireProviderToken": true])
            expect(try await belfry.deliver(), has: ["sent": 2])
            expect(try await belfry.mock.stats()["web"], has: ["distinctJwts": 2])
        }
    }

    @Test(arguments: [false, true])
    func eachAnswerDecidesForItsDeviceAlone(http1: Bool) async throws {
        let cases: [(prefix: String, reason: JSON?, keepsToken: Bool)] = [
            ("a", nil, true), ("dead0410", "Unregistered", false), ("dead0411", "Unregistered", false),
            ("bad00400", "BadWebPushRequest", true), ("bad00401", "VapidKeyMismatch", true),
            ("bad00403", "VapidRefused", true), ("bad00413", "PayloadTooLarge", true), ("bad00307", "Redirected", true),
            ("bad0070c", nil, true), ("fa110429", nil, true), ("fa110503", nil, true), ("fa110001", nil, true),
            ("fa110500", "PushServiceUnavailable", true),
        ]
        try await Deployment.run(push: ["maxAttempts": 2], web: [:]) { belfry in
            let rows = try await belfry.seed(0..<cases.count) {
                belfry.mock.browser(token($0, prefix: cases[$0].prefix), http1: http1)
            }
            let id = try await belfry.push(["collapse_id": "score"])
            expect(try await belfry.finish(id), has: ["state": "finished", "sent": 5])
            for (row, expected) in zip(rows, cases) {
                #expect(try await belfry.outcome(id, row)["reason"] == expected.reason, "\(expected.prefix)")
                #expect((try await belfry.installation(row)["deviceToken"] != nil) == expected.keepsToken)
            }
            // The redirect leads to the other service, which is even listed.
            expect(try await belfry.mock.stats()[http1 ? "web" : "webHttp1"], has: ["tcpConnections": 0])
            #expect(!belfry.log.contains("/push/"))
        }
    }

    @Test func aBadSubscriptionFailsAloneAndAnUnlistedHostSeesNoConnection() async throws {
        let belfry = try await Deployment()
        let mock = belfry.mock
        try belfry.configure(push: ["web": mock.web(["hosts": [mock.webHost()]])])
        try await belfry.start()
        let good = "\(mock.webOrigin())/push/"
        let listed = try #require(mock.webHost().string)
        let unlisted = try #require(mock.webHost(http1: true).string)
        let offCurve = JSON.string("BA" + String(repeating: "E", count: 85))
        let malformed: [JSONObject] = [
            ["deviceType": "web"], ["deviceType": "web", "deviceToken": #"{"endpoint":"#],
            ["deviceType": "web", "deviceToken": .string(#"{"endpoint":"\#(good)1"}"#)],
            mock.browser(endpoint: good + "2", keys: ["p256dh": offCurve]),
            mock.browser(endpoint: good + "3", keys: ["auth": "c2hvcnQ"]),
        ]
        let notListed = [
            "https://\(unlisted)/push/4", "https://\(listed)@\(unlisted)/push/5", "https://user@\(listed)/push/6",
            "http://\(listed)/push/7", "https://\(unlisted)#@\(listed)/push/8", "https://\(listed)/push/9 HTTP/1.1",
        ]
        let rows = [mock.browser("good")] + malformed + notListed.map { mock.browser(endpoint: $0) }
        try await belfry.seed(0..<rows.count) { rows[$0] }

        expect(
            try await belfry.deliver(),
            has: ["state": "finished", "sent": 1, "reasons": ["BadSubscription": 5, "UnlistedHost": 6]])
        let stats = try await mock.stats()
        expect(stats["web"], has: ["requests": 1])
        expect(stats["webHttp1"], has: ["tcpConnections": 0])
    }

    @Test(arguments: [false, true])
    func aPushServiceThatHangsHoldsUpNoOther(slowIsHTTP1: Bool) async throws {
        // The slow service's devices would fill the window several times, and no request times out during the test.
        try await Deployment.run(push: ["sendWindow": 100, "requestTimeoutMs": 600_000], web: [:]) { belfry in
            try await belfry.seed(0..<450) {
                $0 % 3 == 2 ? [:] : belfry.mock.browser(token($0), http1: ($0 % 3 == 0) == slowIsHTTP1)
            }
            let slow: JSON = slowIsHTTP1 ? "webHttp1" : "web"
            try await belfry.mock.inject(["gateway": slow, "latencyMs": 500_000])
            let id = try await belfry.push()
            try await waitUntil("all others to be sent to") { try await belfry.report(id)["sent"] == 300 }
            let single = try await belfry.deliver(["where": ["installationId": "device-1"]])
            expect(single, has: ["sent": 1])

            try await belfry.mock.inject(["gateway": slow, "latencyMs": 0, "dropConnections": true])
            expect(try await belfry.finish(id), has: ["sent": 450])
        }
    }

    @Test func aRefusedConnectionCutsOffNoOtherAndTheBacklogDoesNotExpire() async throws {
        try await Deployment.run(web: [:]) { belfry in
            try await belfry.seed(0..<60) { belfry.mock.browser(token($0), http1: true) }
            try await belfry.mock.inject(["gateway": "webHttp1", "maxConnections": 4, "latencyMs": 200])
            expect(try await belfry.deliver(["expiration_time": 0]), has: ["sent": 60])
            expect(try await belfry.mock.stats()["webHttp1"], has: ["uniqueTokens": 60, "duplicates": 0])
        }
    }

    @Test func thePolicyBindsWhateverADeviceWouldShow() async throws {
        try await Deployment.run(web: [:], expo: [:]) { belfry in
            let devices: [JSONObject] = [[:], belfry.mock.browser("one"), expoDevice("two")]
            try await belfry.seed(0..<3) { devices[$0] }
            try await belfry.setPolicy(["caps": [["max": 1, "per": "week"]]])
            expect(try await belfry.deliver(), has: ["sent": 3])
            let cases: [(data: JSON, sent: JSON, capped: Int, reasons: JSON)] = [
                (["body": "Sale!"], 1, 2, [:]),
                (["body": "Sale!", "contentAvailable": true], 1, 2, [:]),
                (["sync": true], 2, 1, [:]),
                (["_contentAvailable": true], 2, 0, ["SilentPush": 1]),
                (["badge": 0], 0, 2, ["SilentPush": 1]),
            ]
            for (data, sent, capped, reasons) in cases {
                let preview = try await belfry.preview(["data": data])
                #expect(preview["policy"]?["capped"]?.int == capped)
                expect(
                    try await belfry.deliver(["data": data]),
                    has: ["sent": sent, "cancelled": JSON(capped), "reasons": reasons])
            }
        }
    }

    @Test func aPushServiceThatRefusesEveryoneLeavesItsDevicesForResume() async throws {
        try await Deployment.run(push: ["retryBaseMs": 500], web: [:]) { belfry in
            try await belfry.seed(0..<24) { belfry.mock.browser(token($0), http1: $0 % 2 == 0) }
            try await belfry.mock.inject(["gateway": "web", "forbiddenReason": "BadJwtToken"])
            let id = try await belfry.push()
            let report = try await belfry.finish(id)
            expect(report, has: ["state": "failed", "sent": 12, "pending": 12])
            #expect(report["error"]?.string?.contains("vapidDetails") == true && !report.text.contains("/push/"))

            try await belfry.mock.inject(["forbiddenReason": ""])
            try await belfry.master.post("/push/\(id)/resume")
            expect(try await belfry.finish(id), has: ["state": "finished", "sent": 24])
        }
    }

    @Test func aTextThatIsTooLongOrSilentFailsOnlyTheBrowsers() async throws {
        try await Deployment.run(web: [:]) { belfry in
            try await belfry.seed(0..<2) { $0 == 0 ? belfry.mock.browser("one") : [:] }
            func push(bytes: Int) -> JSONObject {
                let overhead = #"{"alert":"","push_hash":"0123456789"}"#.utf8.count
                return ["data": ["alert": .string(String(repeating: "x", count: bytes - overhead))]]
            }
            #expect(try await belfry.preview(push(bytes: 3993))["warnings"] == [])
            expect(try await belfry.deliver(push(bytes: 3993)), has: ["sent": 2])
            #expect(try await belfry.mock.deliveries(to: "one").first?["bytes"] == 4096)

            let silent: JSONObject = ["data": ["content-available": 1]]
            for (body, reason) in [(push(bytes: 3994), "PayloadTooLarge"), (silent, "SilentPush")] {
                #expect(try await belfry.preview(body)["warnings"]?.text.contains("Browsers will fail") == true)
                expect(try await belfry.deliver(body), has: ["sent": 1, "reasons": .object([reason: 1])])
            }
        }
    }

    /// Before these gateways existed, their devices were put into FCM's chunks.
    @Test func chunksOfAnEarlierReleaseKeepTheirMeaning() async throws {
        try await Deployment.run { belfry in
            let rows = try await belfry.seed(0..<2) { $0 == 0 ? belfry.mock.browser("one") : expoDevice("two") }
            let failed = try await belfry.push()
            try await belfry.finish(failed)
            try belfry.configure(push: ["web": belfry.mock.web(), "expo": belfry.mock.expo()])
            try await belfry.restart()
            try await belfry.mock.inject(["outageMs": 600_000])
            let pending = try await belfry.push()
            try await waitUntil("the push to wait") { try await belfry.report(pending)["delay"] != nil }
            try await belfry.stop()
            try await belfry.mock.reset()
            for statement in [
                "UPDATE chunk SET gateway = 1", "DELETE FROM feed WHERE gateway = 3", "UPDATE feed SET gateway = 1",
            ] {
                try belfry.database.run(statement, in: "push")
            }
            try await belfry.start()

            expect(try await belfry.finish(pending), has: ["state": "finished", "sent": 2])
            expect(try await belfry.deliver(["follow_up": .string(pending)]), has: ["sent": 2])
            expect(try await belfry.report(failed), has: ["failed": 2, "reasons": ["NoCredentials": 2]])
            expect(try await belfry.outcome(failed, rows[0]), has: ["outcome": "failed", "reason": "NoCredentials"])
            let stats = try await belfry.mock.stats()
            #expect(["web", "expo", "fcm"].map { stats[$0]?["requests"] } == [2, 2, 0])
        }
    }

    @Test func initMakesKeysThatAreServedAndAPairThatDoesNotMatchStopsTheStart() async throws {
        let belfry = try await Deployment()
        #expect(try await belfry.workspace.run(["belfry", "init"]).exitStatus == 0)
        let made = try #require(try JSON(parsing: Files.read("\(belfry.workspace.folder)/belfry.json"))["push"]?["web"])
        try belfry.configure(push: ["web": belfry.mock.web(made.object ?? [:])])
        try await belfry.start()
        #expect(try await belfry.client.get("/push/web-key")["publicKey"] == made["vapidDetails"]?["publicKey"])
        #expect(belfry.log.contains("vapidDetails.subject"))
        try await belfry.stop()

        var mixed = try #require(made["vapidDetails"]?.object)
        mixed["publicKey"] = belfry.mock.info["web"]?["vapidDetails"]?["publicKey"]
        try belfry.configure(push: ["web": belfry.mock.web(["vapidDetails": .object(mixed)])])
        let refused = try await belfry.workspace.run(["belfry", "serve", "--config", "settings.json"])
        #expect(refused.exitStatus != 0 && refused.errorOutput.contains("push.web.vapidDetails.publicKey must be"))

        try belfry.configure()
        try await belfry.start()
        #expect(try await belfry.client.get("/push/web-key").status == 404)
    }
}
