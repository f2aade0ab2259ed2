import AnalyticsModel
import ParseAPI
import ParseCore

/// The checked parameters of `GET /analytics/funnel`.
struct FunnelQuery: Sendable {
    struct Step: Sendable {
        let event: String
        let filter: DimensionFilter
    }

    static let parameterNames = ["steps", "windowSeconds", "from", "to", "last", "step", "tz", "by", "limit"]
    static let stepCounts = 2...10
    private static let defaultWindowSeconds = 14 * 86_400
    private static let maxWindowSeconds = 366 * 86_400
    private static let defaultResults = 100
    private static let maxResults = 10_000

    let steps: [Step]
    /// How long after the first step the others may come.
    let window: Duration
    /// When the first step was.
    let range: Range<Timestamp>
    /// A dimension of the first step.
    let breakdown: String?
    /// How many values of the breakdown get a result of their own.
    let resultLimit: Int

    init(_ parameters: JSONObject, now: Timestamp, limits: Limits) throws(ParseError) {
        steps = try Self.steps(parameters["steps"], limits: limits)
        let seconds = try parameters.count("windowSeconds") ?? Self.defaultWindowSeconds
        guard seconds <= Self.maxWindowSeconds else {
            throw ParseError(
                .invalidQuery, "windowSeconds must be at most \(Self.maxWindowSeconds), which is 366 days.")
        }
        window = .seconds(seconds)
        let step: Timeline.Step = try parameters.choice("step") ?? .day
        range = try step.range(parameters, zone: try parameters.zone(now: now), now: now, limits: limits)
        breakdown = try parameters.text("by").map(limits.eventText)
        let limit = try parameters.count("limit")
        guard limit == nil || breakdown != nil else {
            throw ParseError(.invalidQuery, "limit counts the values of by, so it needs by.")
        }
        resultLimit = min(limit ?? Self.defaultResults, Self.maxResults)
    }

    private static func steps(_ json: JSON?, limits: Limits) throws(ParseError) -> [Step] {
        var given = json
        if let text = json?.string { given = try limits.jsonIfWellFormed(text, subject: "steps") }
        guard let list = given?.array, stepCounts.contains(list.count) else {
            throw ParseError(
                .invalidQuery,
                "steps must be a JSON list of \(stepCounts.lowerBound) to \(stepCounts.upperBound) events, "
                    + #"such as ["CartAdded",{"event":"Paid","where":{"plan":"yearly"}}]."#)
        }
        return try list.enumerated().map { position, step throws(ParseError) in
            do throws(ParseError) {
                return try Step(step.object ?? ["event": step], limits: limits)
            } catch {
                throw ParseError(.invalidQuery, "steps[\(position)]: \(error.message)")
            }
        }
    }
}

extension FunnelQuery.Step {
    fileprivate init(_ definition: JSONObject, limits: Limits) throws(ParseError) {
        if let unknown = definition.keys.first(where: { $0 != "event" && $0 != "where" }) {
            throw ParseError(.invalidQuery, "A step takes event and where, but not \(unknown.quoted).")
        }
        event = try limits.nameOfDeviceEvent(definition["event"], in: "event")
        filter = try DimensionFilter(whereOf: definition, limits: limits)
    }
}
