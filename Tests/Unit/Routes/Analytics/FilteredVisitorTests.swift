import APITestSupport
import ParseCore
import TestSupport
import Testing

@testable import Analytics

/// Actives and retention of some events, or in a zone.
struct FilteredVisitorTests {
    /// With room for one name, the other counts under `(other)`.
    @Test(arguments: [(1, 2000), (2, 1)] as [(UInt64, Int)])
    func activesAndCohortsMatchARecount(seed: UInt64, nameLimit: Int) async throws {
        var history = ShopHistory(seed: seed)
        let settings: JSONObject = ["eventRetentionDays": 36_500, "limits": ["eventNames": JSON(nameLimit)]]
        try await InProcessServer.run(settings: settings) { belfry in
            for _ in 0..<3 { try await belfry.record(history.more(300)) }
            for zone in ShopHistory.zones + ShopHistory.zones {
                let name = history.random.pick([nil, "Paid", "Viewed"])
                let filter = history.filter()
                let from = history.time()
                let to = from + .seconds(3600 * (1 + history.random.number(below: 500)))
                let calendar = try LocalCalendar(zone: zone)
                let days = calendar.day(of: from)...calendar.day(of: to - .milliseconds(1))
                let matching = history.events.filter {
                    $0.installationId != nil && $0.matches(name: name, filter: filter)
                }
                let activeDays = Dictionary(grouping: matching, by: \.installationId).values.map {
                    Set($0.map { calendar.day(of: $0.at) })
                }
                let parameters: JSONObject = [
                    "from": .string(from.iso), "to": .string(to.iso), "tz": .string(zone),
                    "event": .string(name ?? ""), "where": .object(filter),
                ]
                let actives = try await belfry.master.get("/analytics/active", parameters)
                #expect(actives.json == Self.actives(among: activeDays, on: days), "\(parameters)")
                let cohorts = try await belfry.master.get("/analytics/retention", parameters.merging(["days": 20]))
                #expect(cohorts.json == Self.cohorts(among: activeDays, on: days, length: 20), "\(parameters)")
            }
        }
    }

    @Test func visitorsThatAreReadInSharesGiveTheSameCounts() async throws {
        var history = ShopHistory(seed: 3)
        try await InProcessServer.run(settings: ["eventRetentionDays": 36_500]) { belfry in
            try await belfry.record(history.more(300))
            let parameters: JSONObject = ["from": "2025-03-01", "to": "2025-03-10", "tz": "Asia/Tokyo"]
            let query = try VisitorQuery(parameters, pointsEach: 3, now: .now, limits: Limits())
            let whole = VisitorReport(query: query, storage: try belfry.parts().stores.analytics, limits: Limits())
            var inShares = whole
            inShares.maxVisitorsInMemory = 40
            let (actives, cohorts) = (try await whole.actives().counts, try await whole.cohorts(length: 5).counts)
            #expect(!actives.isEmpty && !cohorts.isEmpty)
            #expect(try await inShares.actives().counts == actives)
            #expect(try await inShares.cohorts(length: 5).counts == cohorts)
        }
    }

    @Test func aReportSaysFromWhenItIsWhole() async throws {
        try await InProcessServer.run(settings: ["eventRetentionDays": 40]) { belfry in
            let old = daysAgo(50)
            let visits = [("regular", old), ("regular", daysAgo(3)), ("newcomer", daysAgo(3))]
            try await belfry.record(
                visits.map { ["name": "Paid", "installationId": .string($0), "at": .string($1.iso)] })
            try await belfry.restart()
            try await waitUntil("the old event to go") { try await belfry.exported().count == 2 }
            func report(_ name: String, _ parameters: JSONObject) async throws -> (completeFrom: JSON?, newcomers: Int)
            {
                let reply = try await belfry.master.get("/analytics/\(name)", parameters)
                let results = try #require(reply["results"]?.array, "\(reply)")
                return (reply["completeFrom"], results.compactMap { $0["size"]?.int }.reduce(0, +))
            }
            let horizon = JSON.string((old + .milliseconds(1)).iso)
            #expect(try await report("active", ["last": 30]).completeFrom == nil)
            #expect(try await report("active", ["last": 30, "event": "Paid"]).completeFrom == horizon)
            #expect(try await report("active", ["last": 10, "event": "Paid"]).completeFrom == nil)
            #expect(try await report("retention", ["event": "Paid"]) == (horizon, 2))
            // The regular's row still tells that it is not new.
            #expect(try await report("retention", ["tz": "Asia/Tokyo"]) == (nil, 1))
            let reachingBack = try await report("retention", ["tz": "Asia/Tokyo", "last": 60])
            #expect(reachingBack.completeFrom != nil && reachingBack.newcomers == 1)
        }
    }

    private static func actives(among activeDays: [Set<Int>], on days: ClosedRange<Int>) -> JSON {
        let results = days.map { day -> JSON in
            func active(_ window: Int) -> JSON {
                JSON(activeDays.count { $0.contains(where: (day - window + 1...day).contains) })
            }
            return ["day": date(day), "daily": active(1), "weekly": active(7), "monthly": active(30)]
        }
        return ["results": .array(results)]
    }

    private static func cohorts(among activeDays: [Set<Int>], on days: ClosedRange<Int>, length: Int) -> JSON {
        let results = days.map { day -> JSON in
            let cohort = activeDays.filter { $0.min() == day }
            let returned = (1...length).map { later in JSON(cohort.count { $0.contains(day + later) }) }
            return ["day": date(day), "size": JSON(cohort.count), "returned": .array(returned)]
        }
        return ["results": .array(results)]
    }

    private static func date(_ day: Int) -> JSON { .string((Timestamp.epoch + .seconds(86_400 * day)).isoDay) }
}
