import AnalyticsModel
import ParseAPI
import ParseCore
import Storage
import TestSupport
import Testing
import TimeZones

@testable import Analytics

@Test(arguments: [
    ("plain", "plain"), ("a,b", "\"a,b\""), ("say \"hi\"", "\"say \"\"hi\"\"\""), ("a-b=c", "a-b=c"),
    ("=1+1", "'=1+1"), ("+1", "'+1"), ("-2+3", "'-2+3"), ("@SUM(A1)", "'@SUM(A1)"), ("  =1", "  '=1"), ("＝1", "'＝1"),
    ("=\u{301}1", "'=\u{301}1"), ("\t=1", "\"'\t'=1\""), ("a;=1", "\"a;'=1\""), ("a\n=1", "\"a\n'=1\""),
    ("\"=1", "\"\"\"'=1\""),
])
func csvCellsAreNeverFormulas(text: String, cell: String) {
    #expect(String(decoding: CSV.row([text, "x"]), as: UTF8.self) == "\(cell),x\r\n")
}

@Test func aNameThatIsCutToABuiltInOneDoesNotCountAsThat() {
    var limits = Limits()
    limits.eventTextBytes = Event.BuiltIn.request.rawValue.utf8.count
    var parser = EventParser(limits: limits, now: .now, oldest: .epoch)
    let event = parser.event(named: "$requested", body: [:], installationId: nil)
    #expect(event.name == "_$request")
}

@Test func aFilterWithADateThatIsNoneIsRefused() {
    let parameters: JSONObject = ["event": "Read", "where": ["at": ["__type": "Date", "iso": ""]]]
    let error = #expect(throws: ParseError.self) { try SeriesQuery(parameters, now: .now, limits: Limits()) }
    #expect(error?.code == .invalidQuery)
}

@Test func aFrequentValueThatComesLateIsStillRankedFirst() {
    var table = SeriesTable(
        timeline: Timeline(Timestamp.epoch..<Timestamp.epoch + .seconds(60), step: .minute, zone: .utc), limit: 2)
    for number in 0..<160_000 {
        table.add(1, to: number > 110_000 && number % 1000 == 0 ? "late" : "\(number)", at: .epoch)
    }
    #expect(table.mostFrequentKeys?.first == "late")
}

@Test func installationsCountedInSharesGiveTheSameSeries() async throws {
    try await withDatabase { location in
        let stores = try await Stores(location)
        let storage = stores.analytics
        let limits = Limits()
        let start = try #require(Timestamp(iso: "2025-01-01"))
        let events = (0..<3000).map {
            Event(
                name: "Seen", at: start + .seconds(100 * $0), dimensions: ["side": $0 % 2 == 0 ? "left" : "right"],
                installationId: "device-\($0 % 101)")
        }
        try await storage.write { _ = try EventRecorder(tables: $0, limits: limits).record(events) }
        let parameters: JSONObject = [
            "event": "Seen", "from": "2025-01-01", "to": "2025-01-06", "by": "side", "measure": "installations",
        ]
        var report = SeriesReport(
            query: try SeriesQuery(parameters, now: .now, limits: limits), storage: storage, limits: limits)
        report.maxVisitsInMemory = 20
        let series = try await report.series()
        #expect(series.map(\.total) == [101, 101])
        #expect(series.map(\.points) == Array(repeating: [101, 101, 101, 101, 0], count: 2))
        var whole = SeriesReport(
            query: try SeriesQuery(parameters.filter { $0.key != "by" }, now: .now, limits: limits), storage: storage,
            limits: limits)
        whole.maxVisitsInMemory = 2
        #expect(try await whole.series().map(\.points) == [[101, 101, 101, 101, 0]])
        await stores.close()
    }
}
