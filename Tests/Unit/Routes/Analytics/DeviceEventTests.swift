import APITestSupport
import ParseCore
import TestSupport
import Testing

/// `GET /installations/:objectId/events`.
struct DeviceEventTests {
    @Test(arguments: [4, 1000]) func pagesHoldEachEventOnceNewestFirst(limit: Int) async throws {
        var history = ShopHistory(seed: UInt64(limit))
        try await InProcessServer.run(settings: ["eventRetentionDays": 36_500]) { belfry in
            for _ in 0..<2 { try await belfry.record(history.more(300)) }
            let tied = history.time()
            let ties = (0..<9).map {
                ShopHistory.Event(
                    name: "Tapped", at: tied, installationId: "device-0", dimensions: ["n": "\($0)"], thousandths: nil)
            }
            try await belfry.record(ties.map(\.json))
            let id = try await belfry.install(device(0))
            let own = (history.events + ties).filter { $0.installationId == "device-0" }.sorted { $0.at < $1.at }
            let expected: [JSON] = own.reversed().map {
                ["name": .string($0.name), "at": .string($0.at.iso), "dimensions": .object($0.dimensions)]
            }
            var listed: [JSON] = []
            var next: JSON? = ""
            while let before = next, listed.count <= expected.count {
                let page = try await belfry.readOnly.get(
                    "/installations/\(id)/events", ["limit": JSON(limit), "before": before])
                let results = try #require(page["results"]?.array, "\(page)")
                #expect((1...limit).contains(results.count) && page["lastSeenAt"] == expected.first?["at"])
                listed += results
                next = page["next"]
            }
            #expect(listed == expected)
            let earlier = try await belfry.master.get("/installations/\(id)/events", ["before": .string(tied.iso)])
            #expect(earlier["results"]?.array == Array(expected.suffix(own.count { $0.at < tied })))
        }
    }

    @Test func theDayLastSeenOutlivesTheEvents() async throws {
        try await InProcessServer.run(settings: ["eventRetentionDays": 30]) { belfry in
            let path = "/installations/\(try await belfry.install(device(1)))/events"
            #expect(try await belfry.master.get(path).json == ["results": [], "lastSeenAt": .null])
            let old = daysAgo(40)
            try await belfry.record([["name": "Paid", "installationId": "device-1", "at": .string(old.iso)]])
            try await belfry.restart()
            try await waitUntil("the old event to go") { try await belfry.exported().isEmpty }
            let expected: JSON = [
                "results": [], "lastSeenAt": "\(old.isoDay)T00:00:00.000Z", "lastSeenDayOnly": true,
                "completeFrom": .string((old + .milliseconds(1)).iso),
            ]
            #expect(try await belfry.master.get(path).json == expected)
        }
    }

    @Test func aDeletedNameIsLeftOut() async throws {
        try await InProcessServer.run { belfry in
            let path = "/installations/\(try await belfry.install(device(1)))/events"
            try await belfry.record(["Kept", "Typo"].map { ["name": $0, "installationId": "device-1"] })
            try await belfry.master.delete("/analytics/events/Typo")
            #expect(try await belfry.master.get(path)["results"]?.array?.map { $0["name"] } == ["Kept"])
        }
    }

    @Test func aBadRequestIsRefusedWithItsCause() async throws {
        try await InProcessServer.run { belfry in
            let path = "/installations/\(try await belfry.install(device(1)))/events"
            let unknown = try await belfry.master.get("/installations/device-1/events")
            #expect(unknown.status == 404 && unknown.code == 101)
            for (name, value) in [("before", "yesterday"), ("limit", "-1")] {
                let reply = try await belfry.master.get(path, JSONObject([(name, .string(value))]))
                #expect(reply.code == 102 && reply.error.contains(name), "\(reply)")
            }
        }
    }
}
