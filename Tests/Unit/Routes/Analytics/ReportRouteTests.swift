import APITestSupport
import ParseCore
import Testing

/// The routes of the analytics reports.
struct ReportRouteTests {
    @Test func aBadQueryIsRefusedWithItsCause() async throws {
        try await InProcessServer.run { belfry in
            let cases: [(String, JSONObject, code: Int, String)] = [
                ("series", ["event": ""], 102, "needs event"), ("series", ["step": "year"], 102, "day, week, month"),
                ("series", ["from": "yesterday"], 102, "from must be"), ("series", ["tz": "Mars/Olympus"], 102, "tz"),
                ("series", ["from": "2025-02-02", "to": "2025-02-01"], 102, "after"),
                ("series", ["last": 0], 102, "last"),
                ("series", ["where": ["a": ["$gt": 1]]], 102, "operators"), ("series", ["where": "[1"], 102, "where"),
                ("series", ["measure": "users"], 102, "measure"), ("series", ["view": "absent"], 101, "absent"),
                ("series", ["from": "0001-01-01", "to": "9999-12-31", "step": "minute"], 116, "seriesPoints"),
                ("series", ["last": 9e15], 116, "seriesPoints"), ("active", ["tz": "Asia/Atlantis"], 102, "tz"),
                ("series", ["measure": "sum"], 102, "needs of"), ("series", ["of": "amount"], 102, "measure=sum"),
                ("active", ["where": ["a": ["$gt": 1]]], 102, "operators"), ("events", ["last": 0], 102, "last"),
                ("retention", ["event": "A", "last": 9e15], 116, "seriesPoints"),
                ("retention", ["last": 9e15], 116, "seriesPoints"), ("export", ["format": "xlsx"], 102, "jsonl, csv"),
            ]
            for (report, parameters, code, words) in cases {
                let base: JSONObject = report == "series" ? ["event": "A"] : [:]
                let reply = try await belfry.readOnly.get("/analytics/\(report)", base.merging(parameters))
                #expect(reply.code == code && reply.error.contains(words), "\(parameters): \(reply)")
            }
            for report in ["events", "series", "active", "retention", "views", "export"] {
                #expect(try await belfry.client.get("/analytics/\(report)").status == 403)
            }
            #expect(try await belfry.totals("NeverSeen") == ["": 0])
        }
    }

    @Test func aDateWithoutAZoneIsReadInTheReportsZone() async throws {
        try await InProcessServer.run { belfry in
            let day: JSONObject = ["from": "2025-03-09", "to": "2025-03-10", "tz": "America/New_York", "step": "hour"]
            let report = try await belfry.series("A", day)
            expect(report, has: ["from": "2025-03-09T05:00:00.000Z", "to": "2025-03-10T04:00:00.000Z"])
            #expect(report["series"]?.array?.first?["points"]?.array?.count == 23)
            let week = try await belfry.series("A", ["to": "2025-03-12", "last": 7, "tz": "America/New_York"])
            #expect(week["from"] == "2025-03-05T05:00:00.000Z")
            // Around these times the clocks moved by half an hour.
            for (zone, end) in [("America/Caracas", "2016-05-01T02:15"), ("Australia/Lord_Howe", "2026-10-04T04:00")] {
                for last in 1...3 {
                    let hours = try await belfry.series(
                        "A", ["tz": .string(zone), "to": .string(end), "step": "hour", "last": JSON(last)])
                    #expect(hours["series"]?.array?.first?["points"]?.array?.count == last)
                }
            }
        }
    }

    @Test func aViewSavesItsQuery() async throws {
        try await InProcessServer.run(settings: ["limits": ["savedViews": 1]]) { belfry in
            try await belfry.record(["red", "red", "blue"].map { ["name": "Painted", "dimensions": ["colour": $0]] })
            let query: JSONObject = ["event": "Painted", "by": "colour", "from": "2025-01-01"]
            #expect(
                try await belfry.master.put("/analytics/views/Paint", ["event": "Painted", "step": "year"]).code == 102)
            #expect(try await belfry.readOnly.put("/analytics/views/Paint", .object(query)).code == 119)
            try await belfry.master.put("/analytics/views/Paint%20%2F%20week", ["event": "Earlier"])
            try await belfry.master.put("/analytics/views/Paint%20%2F%20week", .object(query))
            #expect(try await belfry.master.put("/analytics/views/Second", .object(query)).code == 116)
            try await belfry.restart()
            let views = try await belfry.readOnly.get("/analytics/views")["results"]?.array
            #expect(views?.count == 1)
            expect(views?.first, has: query.merging(["name": "Paint / week"]))
            let series = try await belfry.master.get("/analytics/series", ["view": "Paint / week", "last": 2])[
                "series"]?.array
            #expect(
                series?.map { [$0["key"], $0["total"], $0["points"]?.array.map { JSON($0.count) }] } == [
                    ["red", 2, 2], ["blue", 1, 2],
                ])
            #expect(try await belfry.master.delete("/analytics/views/Paint%20%2F%20week").json == [:])
            #expect(try await belfry.master.delete("/analytics/views/Paint%20%2F%20week").code == 101)
        }
    }

    @Test func csvHoldsNoFormula() async throws {
        try await InProcessServer.run { belfry in
            let at = daysAgo(1).iso
            let dimensions: JSON = ["+key": "=HYPERLINK(\"x\")", "note": "a,b", "$deviceType": "ios"]
            try await belfry.record([
                ["name": "=cmd", "at": .string(at), "installationId": "@me", "dimensions": dimensions]
            ])
            let one = try await belfry.master.get("/analytics/export", ["format": "csv", "event": "=cmd"])
            #expect(one.headers["content-type"] == "text/csv; charset=utf-8")
            #expect(
                String(decoding: one.body, as: UTF8.self) == """
                    name,at,installationId,count,$deviceType,'+key,note,dimensions\r
                    '=cmd,\(at),'@me,1,ios,"'=HYPERLINK(""x"")","a,b",\r\n
                    """)
            let all = try await belfry.master.get("/analytics/export", ["format": "csv"])
            #expect(String(decoding: all.body, as: UTF8.self).contains(#"'@me,1,,ios,"{""+key"":"#))
        }
    }

    @Test func aDeletedEventStartsAfresh() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.record(
                (0..<2500).map { ["name": $0 == 0 ? "Kept" : "a/typo", "dimensions": ["n": JSON($0)]] })
            #expect(try await belfry.master.delete("/analytics/events/a/typo").json == [:])
            #expect(try await belfry.master.delete("/analytics/events/a%2Ftypo").code == 101)
            try await belfry.record([["name": "a/typo"]])
            #expect(try await belfry.eventTotals() == ["Kept": 1, "a/typo": 1])
            #expect(try await belfry.totals("a/typo", ["by": "n"]) == ["": 1])
            #expect(try await belfry.exported().count == 2)
            try await waitUntil("its rows to go") {
                try await belfry.rowCount("rollup WHERE length(dimension) = 1") == 2
            }
            #expect(
                try await belfry.rowCount("event WHERE name NOT IN (SELECT id FROM event_name WHERE length(name) = 8)")
                    == 2)
        }
    }

    @Test func oldRawEventsGoAndTheirCountsStay() async throws {
        try await InProcessServer.run(settings: ["eventRetentionDays": 30]) { belfry in
            let old = daysAgo(40)
            let events: [JSON] = (0..<2501).map {
                [
                    "name": "Sailed", "at": .string(($0 == 0 ? .now : old).iso), "installationId": "device-\($0 % 5)",
                    "dimensions": ["port": "Leith", "crew": "3"],
                ]
            }
            try await belfry.record(events)
            try await belfry.restart()
            try await waitUntil("the old events to go") { try await belfry.exported().count == 1 }

            let range: JSONObject = ["from": .string(old.iso), "tz": "Asia/Kathmandu"]
            #expect(try await belfry.totals("Sailed", range.merging(["by": "port"])) == ["Leith": 2501])
            #expect(try await belfry.series("Sailed", range)["completeFrom"] == nil)
            let start = Timestamp(milliseconds: old.milliseconds / 900_000 * 900_000)
            let instant = try await belfry.series(
                "Sailed", ["from": .string(old.iso), "to": .string((old + .milliseconds(1)).iso)])
            expect(instant, has: ["from": .string(start.iso), "to": .string((start + .seconds(900)).iso)])
            #expect(try await belfry.master.get("/analytics/export").headers["x-belfry-complete-from"] != nil)
            let fromRaw = try await belfry.series("Sailed", range.merging(["by": "port", "where": ["crew": 3]]))
            #expect(fromRaw["completeFrom"] == .string((old + .milliseconds(1)).iso))
            #expect(fromRaw["series"]?.array?.first?["total"] == 1)
            let cohort = try await belfry.master.get("/analytics/retention", ["from": .string(old.isoDay)])["results"]?
                .array?.first
            #expect(cohort?["size"] == 5 && cohort?["returned"]?.array?.compactMap(\.int).reduce(0, +) == 1)
        }
    }
}
