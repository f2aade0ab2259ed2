import ParseCore
import Storage
import TimeZones

/// The checked parameters of `GET /analytics/series`. A saved view stores them, and is read back through here.
struct SeriesQuery: Sendable {
    enum Measure: String, CaseIterable, Sendable {
        case events, installations, sum, average

        var takesAmounts: Bool { self == .sum || self == .average }
    }

    static let parameterNames = ["event", "from", "to", "last", "step", "tz", "by", "where", "measure", "of", "limit"]
    private static let maxSeries = 10_000

    let event: String
    let range: Range<Timestamp>
    let step: Timeline.Step
    let timeline: Timeline
    let breakdown: String?
    let filter: DimensionFilter
    let measure: Measure
    /// The dimension that a sum or an average is of. Nil for the other measures.
    let amountDimension: String?
    /// How many values of the breakdown get a series of their own.
    let seriesLimit: Int

    init(_ parameters: JSONObject, now: Timestamp, limits: Limits) throws(ParseError) {
        guard let name = try parameters.text("event") else {
            throw ParseError(.invalidQuery, "A series needs event. GET /analytics/events lists them.")
        }
        event = limits.eventText(name)
        step = try parameters.choice("step") ?? .day
        measure = try parameters.choice("measure") ?? .events
        amountDimension = try parameters.text("of").map(limits.eventText)
        guard measure.takesAmounts == (amountDimension != nil) else {
            throw ParseError(
                .invalidQuery,
                measure.takesAmounts
                    ? "measure=\(measure.rawValue) needs of, the dimension that holds the amounts."
                    : "of names the dimension to add up, so it needs measure=sum or measure=average.")
        }
        breakdown = try parameters.text("by").map(limits.eventText)
        filter = try DimensionFilter(parameters["where"] ?? [:], limits: limits)
        let zone = try parameters.zone(now: now)
        range = try step.range(parameters, zone: zone, now: now, limits: limits)
        timeline = Timeline(range, step: step, zone: zone)
        let seriesThatFit = max(1, limits.seriesPoints / max(1, timeline.starts.count))
        seriesLimit = min(try parameters.count("limit") ?? .max, seriesThatFit, Self.maxSeries)
    }
}
