import APITestSupport
import ParseCore
import TestSupport
import Testing

struct ExpoTests {
    @Test func aPushBecomesExposMessageAndGoesInBatches() async throws {
        try await Deployment.run(expo: ["accessToken": "mock-access-token", "ratePerSecond": 100_000]) { belfry in
            try await belfry.seed(0..<250) { expoDevice("n\($0)") }
            let data: JSON = [
                "alert": "Hi", "title": "News", "badge": "Increment", "sound": "default", "match": 7,
                "icon": ["not": "text"], "data": ["screen": "score"],
            ]
            let id = try await belfry.push(["data": data, "image": "https://example.com/a.png", "collapse_id": "c"])
            expect(try await belfry.finish(id), has: ["sent": 250])
            expect(try await belfry.mock.stats()["expo"], has: ["batches": 3, "uniqueTokens": 250, "duplicates": 0])
            let delivery = try #require(try await belfry.mock.deliveries(to: expoToken("n0")).first)
            let expected: JSON = [
                "to": .string(expoToken("n0")), "title": "News", "body": "Hi", "badge": 1, "sound": "default",
                "priority": "high", "collapseId": "c", "mutableContent": true,
                "richContent": ["image": "https://example.com/a.png"],
                "data": [
                    "match": 7, "icon": ["not": "text"], "screen": "score", "image": "https://example.com/a.png",
                    "push_hash": .string(id),
                ],
            ]
            #expect(delivery["payload"] == expected)
            #expect(delivery["headers"]?["authorization"] == "Bearer mock-access-token")
            #expect(!belfry.log.contains("mock-access-token"))
        }
    }

    @Test func whatRefusesAWholeBatchFailsOnlyTheDevicesAtFault() async throws {
        let odd: [Int: JSONObject] = [
            3: expoDevice("07e40000-a"), 40: expoDevice("07e40000-b"), 41: expoDevice("bad00400"),
            42: expoDevice("bad00403"), 43: expoDevice("dead0411"), 44: ["pushType": "expo"],
        ]
        try await Deployment.run(push: ["retryBaseMs": 500], expo: [:]) { belfry in
            let rows = try await belfry.seed(0..<120) { odd[$0] ?? expoDevice("n\($0)") }
            let reasons: JSON = ["VALIDATION_ERROR": 1, "UNAUTHORIZED": 1, "DeviceNotRegistered": 1, "BadExpoToken": 1]
            expect(try await belfry.deliver(), has: ["state": "finished", "sent": 116, "reasons": reasons])
            expect(try await belfry.mock.stats()["expo"], has: ["uniqueTokens": 116, "duplicates": 0])
            #expect(try await belfry.matches(["deviceToken": ["$exists": false]]) == [rows[43]])
        }
    }

    @Test func aRateLimitIsWaitedOutAndARefusedAccessTokenIsResumed() async throws {
        try await Deployment.run(expo: ["accessToken": "revoked"]) { belfry in
            try await belfry.seed(0..<3) { $0 == 0 ? [:] : expoDevice("n\($0)") }
            let id = try await belfry.push()
            let report = try await belfry.finish(id)
            expect(report, has: ["state": "failed", "sent": 1, "pending": 2])
            #expect(report["error"]?.string?.contains("accessToken") == true)
            let doctor = ["belfry", "doctor", "--config", "settings.json", "--connect"]
            #expect(try await belfry.workspace.run(doctor).output.contains("Expo refused push.expo"))

            try belfry.configure(push: ["expo": belfry.mock.expo()])
            #expect(try await belfry.workspace.run(doctor).exitStatus == 0)
            try await belfry.restart()
            try await belfry.mock.inject(["projectQuota": "exceeded"])
            try await belfry.master.post("/push/\(id)/resume")
            try await waitUntil("a 429") { try await belfry.mock.stats()["byReason"]?["TOO_MANY_REQUESTS"] != nil }
            try await belfry.mock.inject(["projectQuota": "free"])
            expect(try await belfry.finish(id), has: ["state": "finished", "sent": 3])
        }
    }

    @Test(arguments: [2, 600])
    func aRefusalAfterEarlierPushesWentThroughIsResumed(count: Int) async throws {
        try await Deployment.run(expo: ["ratePerSecond": 100_000]) { belfry in
            try await belfry.seed(0..<count) { expoDevice("n\($0)") }
            expect(try await belfry.deliver(), has: ["sent": JSON(count)])
            try await belfry.mock.inject(["forbiddenReason": "Locked"])
            let id = try await belfry.push()
            expect(try await belfry.finish(id), has: ["state": "failed", "failed": 0, "pending": JSON(count)])
            // Dividing every request down to single messages, twice, would take 2,400.
            let refused = try await belfry.mock.stats()["byReason"]?["UNAUTHORIZED"]?.int
            #expect(try #require(refused) < 600)

            try await belfry.mock.inject(["forbiddenReason": ""])
            try await belfry.master.post("/push/\(id)/resume")
            expect(try await belfry.finish(id), has: ["state": "finished", "sent": JSON(count)])
        }
    }

    @Test func theManyDevicesOfALockedProjectWaitForResume() async throws {
        try await Deployment.run(push: ["retryBaseMs": 2000], expo: [:]) { belfry in
            try await belfry.seed(0..<24) { expoDevice($0 < 12 ? "bad00403-\($0)" : "n\($0)") }
            expect(try await belfry.deliver(), has: ["state": "failed", "sent": 12, "pending": 12])
        }
    }

    @Test func aStrangersTokenFailsAloneEvenIfAnotherProcessRetriesIt() async throws {
        try await Deployment.run(push: ["retryBaseMs": 3000], expo: [:]) { belfry in
            try await belfry.seed(0..<4) { expoDevice($0 == 0 ? "bad00403" : "n\($0)") }
            let id = try await belfry.push()
            try await waitUntil("the others") { try await belfry.report(id)["sent"] == 3 }
            try await belfry.restart()
            expect(try await belfry.finish(id), has: ["state": "finished", "reasons": ["UNAUTHORIZED": 1]])
        }
    }

    @Test func aPushThatOnlyAPNsWouldRefuseReachesIPhonesThroughExpo() async throws {
        try await Deployment.run(expo: [:]) { belfry in
            try await belfry.seed(0..<1) { _ in expoDevice("one").merging(["deviceType": "ios", "pushType": "expo"]) }
            let push: JSONObject = ["where": ["deviceType": "ios"], "data": ["alert": "Hi", "priority": "default"]]
            expect(try await belfry.deliver(push), has: ["sent": 1])
        }
    }

    @Test func receiptsAreReadAfterACrashAndCorrectTheReport() async throws {
        let names = ["fine", "dead0410-gone", "dead0410-saved-again", "bad00401"]
        try await Deployment.run(expo: ["receiptDelayMs": 200]) { belfry in
            let rows = try await belfry.seed(0..<names.count) { expoDevice(names[$0]) }
            try await belfry.mock.inject(["withholdReceipts": true])
            let id = try await belfry.push()
            expect(try await belfry.finish(id), has: ["sent": 4])
            try await waitUntil("a request") { try await belfry.mock.stats()["expo"]?["receiptRequests"] != 0 }
            try await belfry.client.put("/installations/\(rows[2])", ["deviceToken": .string(expoToken(names[2]))])
            try await belfry.restart(signal: 9)
            try await belfry.mock.inject(["withholdReceipts": false])

            try await waitUntil("the receipts") { try await belfry.report(id)["failed"] == 3 }
            let reasons: JSON = ["DeviceNotRegistered": 2, "InvalidCredentials": 1]
            expect(try await belfry.report(id), has: ["state": "finished", "sent": 1, "reasons": reasons])
            expect(try await belfry.status(id), has: ["numSent": 1, "numFailed": 3])
            expect(try await belfry.outcome(id, rows[3]), has: ["outcome": "failed", "reason": "InvalidCredentials"])
            #expect(try await belfry.matches(["deviceToken": ["$exists": false]]) == [rows[1]])
        }
    }
}
