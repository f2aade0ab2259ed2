import ParseCore
import Storage
import TimeZones

/// The checked parameters that actives and retention share.
struct VisitorQuery: Sendable {
    static let parameterNames = ["from", "to", "last", "tz", "event", "where"]
    private static let defaultDays = 30
    private static let namesOfUTC: Set = ["UTC", "GMT", "Etc/UTC", "Etc/GMT", Zone.utc.name]

    let zone: Zone
    /// The zone's days that `from` and `to` touch.
    let days: Range<Int>
    let event: String?
    let filter: DimensionFilter

    /// - Parameter pointsEach: How many numbers the report has for each day.
    init(_ parameters: JSONObject, pointsEach: Int, now: Timestamp, limits: Limits) throws(ParseError) {
        event = try parameters.text("event").map(limits.eventText)
        filter = try DimensionFilter(parameters["where"] ?? [:], limits: limits)
        let zone = try parameters.zone(now: now)
        self.zone = zone
        func endDay(_ end: Timestamp) -> Int { zone.day(of: end - .milliseconds(1)) + 1 }
        let last = min(try parameters.count("last") ?? Self.defaultDays, limits.seriesPoints)
        let range = try parameters.range(in: zone, defaultEnd: now + .milliseconds(1)) {
            zone.start(ofDay: endDay($0) - last)
        }
        let firstDay = zone.day(of: range.lowerBound)
        days = firstDay..<max(firstDay, endDay(range.upperBound))
        guard days.count * pointsEach <= limits.seriesPoints else {
            throw .pastLimit("The number of points", limits.seriesPoints, "seriesPoints")
        }
    }

    var takesAnyEvent: Bool { event == nil && filter.isEmpty }

    /// Whether the counts that are kept as events come can answer it.
    var isPrecounted: Bool { takesAnyEvent && Self.namesOfUTC.contains(zone.name) }
}
