import APITestSupport
import ParseCore
import TestSupport
import Testing

/// `GET /analytics/events` with a range.
struct TopEventTests {
    @Test func totalsMatchARecount() async throws {
        var history = ShopHistory(seed: 1)
        try await InProcessServer.run(settings: ["eventRetentionDays": 36_500]) { belfry in
            for zone in ShopHistory.zones + ShopHistory.zones {
                try await belfry.record(history.more(40))
                let from = history.time()
                let to = from + .seconds(600 * (1 + history.random.number(below: history.random.pick([100, 3000]))))
                let parameters: JSONObject = ["from": .string(from.iso), "to": .string(to.iso), "tz": .string(zone)]
                let reply = try await belfry.master.get("/analytics/events", parameters)
                let (current, previous) = (try Self.range(reply.json), try Self.range(reply["previous"]))
                #expect(current.contains(from) && current.upperBound >= to && previous.upperBound <= current.lowerBound)
                let expected = ["Paid", "Viewed"].map { name in
                    let times = history.events.filter { $0.name == name }.map(\.at)
                    return (
                        name, total: times.count(where: current.contains), before: times.count(where: previous.contains)
                    )
                }
                let rows = expected.filter { $0.total + $0.before > 0 }.sorted { $0.total > $1.total }
                let results = reply["results"]?.array?.map { [$0["name"], $0["total"], $0["previousTotal"]] }
                #expect(results == rows.map { [.string($0), JSON($1), JSON($2)] }, "\(parameters)")
            }
        }
    }

    /// The clocks went forward on 9 March.
    @Test func aPeriodUnderWayIsComparedUpToTheSameTimeOfDay() async throws {
        try await InProcessServer.run { belfry in
            belfry.clock.set(to: try #require(Timestamp(iso: "2025-03-12T14:01:00Z")))
            let reply = try await belfry.master.get("/analytics/events", ["last": 7, "tz": "America/New_York"])
            expect(reply.json, has: ["from": "2025-03-06T05:00:00.000Z", "to": "2025-03-13T04:00:00.000Z"])
            #expect(reply["previous"] == ["from": "2025-02-27T05:00:00.000Z", "to": "2025-03-05T15:15:00.000Z"])
        }
    }

    @Test func thePeriodBeforeEndsWhereTheRangeStarts() async throws {
        try await InProcessServer.run { belfry in
            for days in 1...100 {
                let reply = try await belfry.master.get("/analytics/events", ["last": JSON(days), "to": "2025-06-01"])
                let current = try Self.range(reply.json)
                #expect(
                    try Self.range(reply["previous"]) == current.lowerBound - .seconds(86_400)
                        * days..<current.lowerBound)
            }
        }
    }

    private static func range(_ json: JSON?) throws -> Range<Timestamp> {
        let from = try #require(json?["from"]?.string.flatMap(Timestamp.init(iso:)))
        return from..<(try #require(json?["to"]?.string.flatMap(Timestamp.init(iso:))))
    }
}
