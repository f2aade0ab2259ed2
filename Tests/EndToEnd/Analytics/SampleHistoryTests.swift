import APITestSupport
import ParseCore
import Testing

/// The made-up events that `belfry dev` starts with.
struct SampleHistoryTests {
    @Test func devHasSampleHistoryThatSaysSo() async throws {
        let workspace = try await Workspace()
        var totals: [JSON?] = []
        for _ in 0..<2 {
            let dev = try workspace.start(["belfry", "dev", "--port", "0"])
            try await waitUntil("the welcome") { dev.output.contains("are made up") }
            let keys = ["X-Parse-Application-Id": "dev", "X-Parse-Master-Key": "dev-master"]
            let master = Client(port: try await dev.listeningPort(), prefix: "/parse", headers: keys)
            let series = try await master.get("/analytics/series", ["event": "AppOpened", "by": "sample", "last": 60])[
                "series"]
            #expect(series?.array?.map { $0["key"] } == ["true"])
            totals.append(series?.array?.first?["total"])
            let revenue: JSONObject = ["event": "Paid", "measure": "sum", "of": "amount"]
            let sum = try await master.get("/analytics/series", revenue)
            #expect(sum["series"]?.array?.first?["total"]?.number ?? 0 > 0 && sum["skipped"] == 0)
        }
        #expect(totals[0]?.int ?? 0 > 400 && totals[0] == totals[1])
    }
}
