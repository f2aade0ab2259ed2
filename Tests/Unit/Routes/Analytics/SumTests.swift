import APITestSupport
import ParseCore
import Storage
import TestSupport
import Testing

/// Sums and averages, and series by week and month.
struct SumTests {
    /// The history has about twenty amounts a day, and more near its edges, so most days pass this limit.
    private static let settings: JSONObject = ["eventRetentionDays": 36_500, "limits": ["dimensionValues": 8]]
    private static let sum: JSONObject = ["measure": "sum", "of": "amount"]

    @Test(arguments: [1, 2] as [UInt64]) func seriesMatchARecount(seed: UInt64) async throws {
        var history = ShopHistory(seed: seed)
        try await InProcessServer.run(settings: Self.settings) { belfry in
            for _ in 0..<4 { try await belfry.record(history.more(300)) }
            try await expectSeries(of: belfry, toMatch: &history, queries: 36)
        }
    }

    @Test(.enabled(if: TestDatabase.isPostgres, "SQLite makes no deltas."))
    func sumsIncludeWhatIsNotFolded() async throws {
        var history = ShopHistory(seed: 3)
        try await InProcessServer.run(settings: Self.settings) { belfry in
            try await belfry.record(history.more(300))
            try await belfry.waitForFold()
            try await belfry.withoutFolding {
                try await belfry.record(history.more(300))
                try await expectSeries(of: belfry, toMatch: &history, queries: 9, onlyPlainSums: true)
                #expect(try await belfry.rowCount("sum_delta") ?? 0 > 0)
            }
            try await belfry.waitForFold()
            try await expectSeries(of: belfry, toMatch: &history, queries: 9, onlyPlainSums: true)
        }
    }

    /// In the second round, the older release adds to days that have been backfilled already.
    @Test func whatAnOlderReleaseStoresIsSummedAtOnceAndThenBackfilled() async throws {
        var history = ShopHistory(seed: 4)
        try await InProcessServer.run(settings: Self.settings) { belfry in
            for round in 0..<2 {
                try await belfry.recordAsOlderRelease(history.more(40), round: round)
                try await belfry.record(history.more(200))
                try await expectSeries(of: belfry, toMatch: &history, queries: 3, onlyPlainSums: true)
                try await belfry.waitForBackfill()
                try await expectSeries(of: belfry, toMatch: &history, queries: 9, onlyPlainSums: true)
            }
        }
    }

    @Test(.enabled(if: TestDatabase.isPostgres, "SQLite has one writer at a time."))
    func replicasBackfillADayOnce() async throws {
        try await InProcessServer.run { belfry in
            let events = (1...5).map { Self.paid("1.5", at: daysAgo($0)) }
            try await belfry.recordAsOlderRelease(events)
            async let first: Void = belfry.withReplica { try await $0.waitForBackfill() }
            try await belfry.withReplica { try await $0.waitForBackfill() }
            try await first
            expect(try await belfry.series("Paid", Self.sum)["series"]?.array?.first, has: ["total": 7.5, "count": 5])
        }
    }

    @Test func sumsOutliveRawEvents() async throws {
        try await InProcessServer.run(settings: ["eventRetentionDays": 30, "limits": ["dimensionValues": 2]]) {
            belfry in
            try await belfry.recordAsOlderRelease(["0.25", "0.25", "free"].map { Self.paid($0, at: daysAgo(50)) })
            try await belfry.record((1...10).map { Self.paid(.string("\($0).1"), at: daysAgo(40)) })
            try await belfry.restart()
            try await waitUntil("the old events to go") { try await belfry.exported().isEmpty }
            let query = Self.sum.merging(["last": 60, "tz": "Asia/Kathmandu"])
            let report = try await belfry.series("Paid", query)
            #expect(report["completeFrom"] == nil && report["skipped"] == 1)
            expect(report["series"]?.array?.first, has: ["total": 56.5, "count": 12])
            #expect(try await belfry.series("Paid", query.merging(["by": "currency"]))["completeFrom"] != nil)
        }
    }

    @Test func aSumHasMoreDigitsThanADouble() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.record([0.1, 0.2, "9007199254740993", true].map { Self.paid($0, at: .now) })
            let reply = try await belfry.master.get("/analytics/series", Self.sum.merging(["event": "Paid"]))
            #expect(
                String(decoding: reply.body, as: UTF8.self).contains(
                    #""total":9007199254740993.3,"count":3,"skipped":1"#))
        }
    }

    @Test func aViewSavesASum() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.record([2, 5].map { Self.paid($0, at: .now) })
            let view = Self.sum.merging(["event": "Paid", "step": "month"])
            #expect(try await belfry.master.put("/analytics/views/Revenue", .object(view)).status == 200)
            for (measure, total) in [("", 7), ("average", 3.5), ("events", 2)] as [(JSON, JSON)] {
                let series = try await belfry.master.get("/analytics/series", ["view": "Revenue", "measure": measure])
                #expect(series["series"]?.array?.first?["total"] == total)
                #expect(series["series"]?.array?.first?["points"]?.array?.count == 12)
            }
        }
    }

    @Test func valuesPastASeriesLimitShareOneSum() async throws {
        try await InProcessServer.run { belfry in
            let payments: [(JSON, JSON)] = [("JPY", 900), ("EUR", 1), ("EUR", 2), ("USD", 4)]
            try await belfry.record(payments.map { ["name": "Paid", "dimensions": ["currency": $0, "amount": $1]] })
            let series = try await belfry.series("Paid", Self.sum.merging(["by": "currency", "limit": 1]))["series"]
            #expect(series?.array?.map { [$0["key"], $0["total"]] } == [["(other)", 904], ["EUR", 3]])
        }
    }

    @Test func deletingAnEventRemovesItsSums() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.recordAsOlderRelease([Self.paid(5, at: .now)])
            try await belfry.waitForBackfill()
            #expect(try await belfry.master.delete("/analytics/events/Paid").json == [:])
            try await waitUntil("its sums to go") {
                try await belfry.rowCount("sum_backfill") == 0
            }
            #expect(try await belfry.rowCount("rollup_sum WHERE length(dimension) = 6") == 0)
            try await belfry.record([Self.paid(2, at: .now)])
            #expect(try await belfry.totals("Paid", Self.sum) == ["": 2])
        }
    }

    private static func paid(_ amount: JSON, at time: Timestamp) -> JSON {
        ["name": "Paid", "at": .string(time.iso), "dimensions": ["amount": amount]]
    }

    /// - Parameter onlyPlainSums: Whether to ask only what the rollups of sums answer.
    private func expectSeries(
        of belfry: InProcessServer, toMatch history: inout ShopHistory, queries: Int, onlyPlainSums: Bool = false
    ) async throws {
        for round in 0..<queries {
            let zone = ShopHistory.zones[round % ShopHistory.zones.count]
            let step = history.random.pick(["day", "week", "month"])
            let measure = history.random.pick(
                onlyPlainSums ? ["sum"] : ["sum", "sum", "average", "events", "installations"])
            let breakdown = onlyPlainSums ? nil : history.random.pick([nil, nil, "currency"])
            let filter = onlyPlainSums ? [:] : history.filter()
            let from = history.time() - .seconds(86_400 * 10)
            let end = max(history.time() + .seconds(86_400 * 10), from + .seconds(3600))
            let takesAmounts = measure == "sum" || measure == "average"
            let parameters: JSONObject = [
                "from": .string(from.iso), "to": .string(end.iso), "step": .string(step), "tz": .string(zone),
                "measure": .string(measure), "of": takesAmounts ? "amount" : "", "by": .string(breakdown ?? ""),
                "where": .object(filter),
            ]
            let matching = history.events.filter {
                $0.matches(name: "Paid", filter: filter) && (from..<end).contains($0.at)
            }
            var groups = Dictionary(grouping: matching) { event in breakdown.flatMap { event.dimensions[$0] } ?? .null }
                .filter { measure != "installations" || Self.value(measure, of: $0.value) != 0 }
            if breakdown == nil { groups = [.null: matching] }
            let starts = try LocalCalendar(zone: zone).starts(of: step, in: from..<end)
            let expected = groups.map { key, events -> JSON in
                let byStep = Dictionary(grouping: events) { event in starts.last { $0 <= event.at } }
                let points = starts.map { JSON.array([.string($0.iso), Self.value(measure, of: byStep[$0] ?? [])]) }
                var series: JSONObject = [
                    "key": key, "total": Self.value(measure, of: events), "points": .array(points),
                ]
                series["count"] = takesAmounts ? JSON(events.count { $0.thousandths != nil }) : nil
                series["skipped"] = takesAmounts ? JSON(events.count { $0.thousandths == nil }) : nil
                return .object(series)
            }
            let report = try await belfry.series("Paid", parameters)
            let series = report["series"]?.array ?? []
            #expect(series.count == expected.count && Set(series) == Set(expected), "\(parameters)")
            #expect(report["skipped"] == (takesAmounts ? JSON(matching.count { $0.thousandths == nil }) : nil))
            let totals = series.map { $0["total"]?.number ?? -.infinity }
            #expect(totals == totals.sorted(by: >), "\(parameters)")
        }
    }

    private static func value(_ measure: String, of events: [ShopHistory.Event]) -> JSON {
        let amounts = events.compactMap(\.thousandths)
        switch measure {
        case "events": return JSON(events.count)
        case "installations": return JSON(Set(events.compactMap(\.installationId)).count)
        case "sum": return .number(Double(amounts.reduce(0, +)) / 1000)
        default:
            guard !amounts.isEmpty else { return .null }
            let trillionths = amounts.reduce(0, +) * 1_000_000_000
            let rounded = (2 * abs(trillionths) + amounts.count) / (2 * amounts.count)
            return .number(Double(trillionths.signum() * rounded) / 1e12)
        }
    }
}

extension InProcessServer {
    /// Stores events as a release without sums does, by putting the sums of `Paid` back as they were.
    fileprivate func recordAsOlderRelease(_ events: [JSON], round: Int = 0) async throws {
        let isPaid = "event IN (SELECT id FROM event_name WHERE length(name) = 4)"
        try await waitForFold()
        try database.run("CREATE TABLE kept_\(round) AS SELECT * FROM rollup_sum WHERE \(isPaid)", in: "analytics")
        try await record(events)
        try await waitForFold()
        let isSameCell = ["dimension", "span", "period"].map { "kept.\($0) = rollup_sum.\($0)" }
        let resets = ["count", "amount"].map {
            "\($0) = coalesce((SELECT \($0) FROM kept_\(round) kept WHERE \(isSameCell.joined(separator: " AND "))), '0')"
        }
        try database.run("UPDATE rollup_sum SET \(resets.joined(separator: ", ")) WHERE \(isPaid)", in: "analytics")
    }

    /// The report is what tells the worker of the days.
    fileprivate func waitForBackfill() async throws {
        let analytics = try parts().stores.analytics
        _ = try await series("Paid", ["measure": "sum", "of": "amount", "from": "2025-02-01", "step": "month"])
        try await waitUntil("the sums to be backfilled") {
            try await analytics.read { tables in
                let id = try #require(try tables.names.find("Paid")).id
                return try tables.sumBackfills.unsummedDays(event: id, in: .epoch..<Timestamp.now).isEmpty
            }
        }
    }
}
