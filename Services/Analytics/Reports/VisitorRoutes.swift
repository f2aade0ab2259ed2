import AnalyticsModel
import HTTP
import ParseAPI
import ParseCore
import Storage

/// Actives and retention: distinct installations by day. Those of any event by UTC day are read from counts that are
/// kept as events come, and others from raw events.
struct VisitorRoutes {
    let storage: AnalyticsStorage
    let limits: Limits
    let limiter: ReportLimiter

    var routes: [Route] {
        let keys = VisitorQuery.parameterNames.map { AcceptedKey($0) }
        return [
            Route("GET", "analytics/active", .master, respond: active).taking(parameters: keys),
            Route("GET", "analytics/retention", .master, respond: retention).taking(parameters: keys + ["days"]),
        ].map(limiter.limiting)
    }

    private func active(_ request: ParseRequest) async throws -> Response {
        let query = try VisitorQuery(
            request.reportParameters, pointsEach: ActiveDays.windows.count, now: request.now, limits: limits)
        let found = try await query.isPrecounted ? stored(.active, days: query.days) : report(for: query).actives()
        let results = query.days.map { day in
            let actives = zip(["daily", "weekly", "monthly"], ActiveDays.windows).map {
                ($0, JSON(found.counts[day]?[$1] ?? 0))
            }
            return JSON.object(JSONObject([("day", JSON(day: day))] + actives))
        }
        return Self.response(results, completeFrom: found.completeFrom)
    }

    /// `returned` ends with today, which is still under way.
    private func retention(_ request: ParseRequest) async throws -> Response {
        let parameters = try request.reportParameters
        let length = min(try parameters.count("days") ?? .max, ActiveDays.maxDaysLater)
        let query = try VisitorQuery(parameters, pointsEach: length + 1, now: request.now, limits: limits)
        let today = query.zone.day(of: request.now)
        let found =
            try await query.isPrecounted
            ? stored(.cohort, days: query.days) : report(for: query).cohorts(length: length)
        let results = query.days.map { day -> JSON in
            let counts = found.counts[day] ?? [:]
            let returned = stride(from: 1, through: min(length, today - day), by: 1).map { JSON(counts[$0] ?? 0) }
            return ["day": JSON(day: day), "size": JSON(counts[0] ?? 0), "returned": .array(returned)]
        }
        return Self.response(results, completeFrom: found.completeFrom)
    }

    private func stored(_ kind: VisitorCounters.Kind, days: Range<Int>) async throws -> VisitorReport.Result {
        VisitorReport.Result(counts: try await storage.read { try $0.visitorCounts.counts(of: kind, days: days) })
    }

    private func report(for query: VisitorQuery) -> VisitorReport {
        VisitorReport(query: query, storage: storage, limits: limits)
    }

    private static func response(_ results: [JSON], completeFrom: Timestamp?) -> Response {
        var body: JSONObject = ["results": .array(results)]
        body["completeFrom"] = completeFrom.map { .string($0.iso) }
        return Response(.object(body))
    }
}

extension JSON {
    init(day: Int) { self = .string(TimeBucket.day.start(of: day).isoDay) }
}
