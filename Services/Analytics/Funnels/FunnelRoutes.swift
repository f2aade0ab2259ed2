import HTTP
import ParseAPI
import ParseCore
import Storage

/// `GET /analytics/funnel`.
struct FunnelRoutes {
    let storage: AnalyticsStorage
    let limits: Limits
    let limiter: ReportLimiter
    /// A large funnel takes much memory and all of the database's readers, so funnels take turns.
    private let turns = FairQueue(maxPause: .zero)

    var routes: [Route] {
        let route = Route("GET", "analytics/funnel", .master, respond: funnel)
        return [limiter.limiting(route.taking(parameters: FunnelQuery.parameterNames.map { AcceptedKey($0) }))]
    }

    private func funnel(_ request: ParseRequest) async throws -> Response {
        let query = try FunnelQuery(try request.reportParameters, now: request.now, limits: limits)
        let report = FunnelReport(query: query, storage: storage, now: request.now, limits: limits)
        let results = try await turns.run(for: nil) { try await report.results() }
        let horizon = try await storage.read { try $0.events.horizon() }
        var reply: JSONObject = [
            "from": .string(query.range.lowerBound.iso), "to": .string(query.range.upperBound.iso),
        ]
        if query.range.lowerBound < horizon { reply["completeFrom"] = .string(horizon.iso) }
        reply["results"] = .array(results.map { Self.json($0, steps: query.steps) })
        return Response(.object(reply))
    }

    private static func json(_ result: FunnelCounts.Result, steps: [FunnelQuery.Step]) -> JSON {
        let entries = steps.enumerated().map { number, step -> JSON in
            [
                "event": .string(step.event), "count": JSON(result.counts[number]),
                "medianSeconds": result.medianMilliseconds[number].map { .number($0 / 1000) } ?? .null,
            ]
        }
        return ["key": result.key, "steps": .array(entries)]
    }
}
