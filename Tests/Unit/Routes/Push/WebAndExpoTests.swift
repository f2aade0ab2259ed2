import APITestSupport
import ParseCore
import Simulator
import Storage
import TestSupport
import Testing

/// Browsers and Expo apps, against the simulator.
struct WebAndExpoTests {
    private let simulator: Simulator

    init() throws { simulator = try InProcessServer.simulator.get() }

    private func browser(_ name: String) -> JSONObject {
        ["deviceType": "web", "deviceToken": .string(simulator.webSubscription(named: name).text)]
    }

    @Test func oneSubscriptionInSeveralSpellingsGetsOnePushAndIsRetiredInAll() async throws {
        let subscription = simulator.webSubscription(named: "dead0410-spellings")
        let keys = try #require(subscription["keys"])
        let padded: JSON = ["auth": "\(keys["auth"]?.string ?? "")==", "p256dh": keys["p256dh"] ?? .null]
        let reordered: JSON = ["keys": padded, "endpoint": subscription["endpoint"] ?? .null]
        let spellings = [subscription.text, reordered.text, subscription.indentedText()]
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<3) {
                ["deviceType": "web", "deviceToken": .string(spellings[$0]), "appIdentifier": "site\($0)"]
            }
            #expect(try await belfry.count(["deviceToken": .string(spellings[1])]) == 3)
            expect(try await belfry.deliver(), has: ["targeted": 1, "reasons": ["Unregistered": 1]])
            #expect(try await belfry.count(["deviceToken": ["$exists": true]]) == 0)
        }
    }

    @Test func aSubscriptionMayBeLongerThanOtherTokens() async throws {
        var random = SeededRandom(seed: 1)
        // PostgreSQL would compress a repeated letter, and so hide whether the longest values fit its index.
        func noise(_ count: Int) -> String {
            String((0..<count).compactMap { _ in "abcdefghijklmnopqrstuvwxyzABCDEF0123".randomElement(using: &random) })
        }
        let room = 1600 - simulator.webSubscription(named: "").text.utf8.count - #""expirationTime":null,"#.utf8.count
        let longest = browser(noise(room)).merging(["appIdentifier": .string(noise(1024))])
        let tooLong = browser(noise(room + 1))
        try await InProcessServer.run { belfry in
            try await belfry.install(device(1, longest))
            #expect(try await belfry.client.post("/installations", device(2, tooLong)).code == 116)
            expect(try await belfry.deliver(), has: ["sent": 1])
        }
    }

    @Test func anOpenOfATemplatedArmIsCreditedByItsPushHash() async throws {
        let devices = [browser("templated"), expoDevice("templated")]
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<2) { devices[$0].merging(["name": "Reader \($0)"]) }
            let arms: JSON = [
                "percent": 100, "a": ["data": ["alert": "A {{ name }}"]], "b": ["data": ["alert": "B {{ name }}"]],
            ]
            let id = try await belfry.push(["template": true, "experiment": arms])
            expect(try await belfry.finish(id), has: ["sent": 2])
            let web = try #require(simulator.inbox.first { $0.token == "templated" }).payload
            let expo = try #require(simulator.inbox.first { $0.token == expoToken("templated") }).payload
            #expect(web["alert"]?.string?.hasSuffix(" Reader 0") == true)
            #expect(expo["body"]?.string?.hasSuffix(" Reader 1") == true)

            for (number, hash) in [web["push_hash"], expo["data"]?["push_hash"]].enumerated() {
                let app = belfry.client.with(["X-Parse-Installation-Id": "device-\(number)"])
                try await app.post("/events/AppOpened", ["push_hash": try #require(hash)])
            }
            try await waitUntil("both opens") { try await belfry.report(id)["opened"] == 2 }
        }
    }

    @Test func aReceiptIsReadAfterAQuarterOfAnHourAndItsTicketRemoved() async throws {
        try await InProcessServer.run { belfry in
            let rows = try await belfry.seed(0..<2) { expoDevice($0 == 0 ? "dead0410-late" : "fine") }
            let id = try await belfry.push()
            expect(try await belfry.finish(id), has: ["sent": 2])
            let storage = try belfry.pushStorage()
            belfry.clock.advance(by: .seconds(10 * 60))
            #expect(try await storage.read { try $0.sendTickets.hasDue() } == false)

            belfry.clock.advance(by: .seconds(5 * 60))
            try await waitUntil("the receipt") { try await belfry.report(id)["failed"] == 1 }
            #expect(try await belfry.installation(rows[0])["deviceToken"] == nil)
            belfry.clock.advance(by: .seconds(3600))
            #expect(try await storage.read { try $0.sendTickets.hasDue() } == false)
        }
    }

    @Test func anErasureRemovesTheDevicesTickets() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<2) { expoDevice("dead0410-late\($0)") }
            let id = try await belfry.push()
            expect(try await belfry.finish(id), has: ["sent": 2])
            try await belfry.master.post("/privacy/erase", ["installationIds": ["device-0"]])

            belfry.clock.advance(by: .seconds(15 * 60))
            try await waitUntil("the receipt") { try await belfry.report(id)["failed"] != 0 }
            expect(try await belfry.report(id), has: ["sent": 1, "failed": 1])
        }
    }
}
