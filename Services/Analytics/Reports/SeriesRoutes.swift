import HTTP
import ParseAPI
import ParseCore
import Storage

/// The routes for time series, and for the views that save their queries.
struct SeriesRoutes {
    private static let maxViewNameBytes = 256
    private static let maxViewQueryBytes = 16 << 10

    let storage: AnalyticsStorage
    let limits: Limits
    let limiter: ReportLimiter
    let backfill: SumBackfill

    var routes: [Route] {
        let queryKeys = SeriesQuery.parameterNames.map { AcceptedKey($0) }
        return [
            limiter.limiting(Route("GET", "analytics/series", .master, respond: series))
                .taking(parameters: queryKeys + ["view"]),
            Route("GET", "analytics/views", .master) { _ in
                Response(["results": .array(try await storage.read { try $0.views.all() }.map(\.json))])
            },
            Route("GET", "analytics/views/:name", .master) { Response(try await view(named: $0.pathParameter).json) },
            Route("PUT", "analytics/views/:name", .master, respond: save).taking(parameters: queryKeys),
            Route("DELETE", "analytics/views/:name", .master) { request in
                guard try await storage.write({ try $0.views.delete(request.pathParameter) }) else {
                    throw Self.viewNotFound(request.pathParameter)
                }
                return Response([:])
            },
        ]
    }

    private func series(_ request: ParseRequest) async throws -> Response {
        let given = try request.reportParameters
        var parameters = given
        if let name = try parameters.text("view") {
            let saved = try await view(named: name).query
            parameters = try Self.parameters(given, over: saved)
        }
        if given["limit"] != nil { try Self.requireBreakdown(in: parameters) }
        // The caller's thread serves other connections, and a long timeline takes a while to make.
        await Task.yield()
        let query = try SeriesQuery(parameters, now: request.now, limits: limits)
        var report = SeriesReport(query: query, storage: storage, limits: limits)
        let series = try await report.series()
        if report.needsBackfill { backfill.wakeup.signal() }
        return Response(status: 200, body: SeriesReply(series, of: report).bytes)
    }

    /// What a view has saved gives way to a parameter that it cannot stand beside.
    private static func parameters(_ given: JSONObject, over view: JSONObject) throws(ParseError) -> JSONObject {
        var saved = view
        if given["last"] != nil { saved["from"] = nil }
        let measure: SeriesQuery.Measure? = try given.choice("measure")
        if measure?.takesAmounts == false { saved["of"] = nil }
        return saved.merging(given)
    }

    private func view(named name: String) async throws -> SavedView {
        guard let view = try await storage.read({ try $0.views.find(name) }) else { throw Self.viewNotFound(name) }
        return view
    }

    private func save(_ request: ParseRequest) async throws -> Response {
        let query = try request.reportParameters
        if query["limit"] != nil { try Self.requireBreakdown(in: query) }
        _ = try SeriesQuery(query, now: request.now, limits: limits)
        guard request.pathParameter.utf8.count <= Self.maxViewNameBytes,
            JSON.object(query).bytes.count <= Self.maxViewQueryBytes
        else {
            throw ParseError(
                .pastLimit,
                "A view's name is limited to \(Self.maxViewNameBytes) bytes, and its query to \(Self.maxViewQueryBytes)."
            )
        }
        let view = try await storage.write { tables in
            try tables.views.lock()
            guard try tables.views.find(request.pathParameter) != nil || tables.views.count() < limits.savedViews else {
                throw ParseError.pastLimit("The number of saved views", limits.savedViews, "savedViews")
            }
            return try tables.views.save(query, as: request.pathParameter)
        }
        return Response(view.json)
    }

    private static func requireBreakdown(in parameters: JSONObject) throws(ParseError) {
        guard parameters["by"] == nil else { return }
        throw ParseError(.invalidQuery, "limit counts the values of by, so it needs by. For fewer points, give last.")
    }

    private static func viewNotFound(_ name: String) -> ParseError {
        ParseError(.objectNotFound, "The view \(name.quoted) does not exist.")
    }
}

extension SavedView {
    fileprivate var json: JSON {
        .object((["name": .string(name)] as JSONObject).merging(query).merging(["updatedAt": .string(updatedAt.iso)]))
    }
}
