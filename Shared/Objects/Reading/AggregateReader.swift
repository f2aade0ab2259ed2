import HTTP
import ParseAPI
import ParseCore
import RegexMatching
import Storage

/// Answers `/aggregate` for one class: the different values of a field, or the results of a pipeline.
///
/// As in Parse, its route must be for masters only: it hides nothing, and calls no webhooks.
package struct AggregateReader: Sendable {
    /// Ends a scan whose further rows could change nothing.
    private struct HasEnoughRows: Error {}

    private let parseClass: ParseClass
    private let storage: any ObjectStorage
    private let rows: ClassReader

    package init(
        parseClass: ParseClass, storage: any ObjectStorage, behaviours: (any BehaviourSource)? = nil, limits: Limits
    ) {
        self.parseClass = parseClass
        self.storage = storage
        rows = ClassReader(parseClass: parseClass, storage: storage, behaviours: behaviours, limits: limits)
    }

    /// What its route takes. The PHP SDK sends each stage as a parameter of its own.
    package static func parameters(hasAppData: Bool) -> [AcceptedKey] {
        let common: [AcceptedKey] = ["distinct", .constraints, "pipeline", "hint", "explain", "includeReadPreference"]
        guard hasAppData else { return common }
        return common + ["readPreference", "comment"] + Pipeline.stageNames.map { AcceptedKey($0) }
    }

    package func aggregate(_ request: ParseRequest) async throws -> Response {
        let results = try await results(for: request)
        return Response(["results": request.addingFileURLs(to: .array(results), isAppData: parseClass.isAppData)])
    }

    private func results(for request: ParseRequest) async throws -> [JSON] {
        let parameters = request.parameters
        let constraints = parameters["where"]?.nonNull ?? [:]
        let stages = parameters.filter { Pipeline.stageNames.contains($0.key) }
        let pipelines = [parameters["pipeline"]?.nonNull, stages.isEmpty ? nil : .object(stages)].compactMap { $0 }
        if let field = parameters["distinct"]?.string, pipelines.isEmpty {
            return try await distinctValues(of: try FieldPath(field), matching: constraints, for: request)
        }
        guard request.server.settings.appData != nil else {
            throw ParseError(
                .invalidQuery, "Belfry has no aggregation pipelines. Give distinct, a field name, or use a find.")
        }
        guard parameters["distinct"]?.nonNull == nil, pipelines.count <= 1 else {
            throw ParseError(.invalidQuery, "Give either distinct, a field name, or one pipeline.")
        }
        guard parameters["explain"]?.bool != true else {
            throw ParseError(.invalidQuery, "A pipeline cannot be explained. Explain a find with its first $match.")
        }
        do {
            return try await results(of: pipelines.first ?? [], matching: constraints, for: request)
        } catch let error as ParseError where error.code == .invalidJSON {
            // A `where` has this code for an operator that it does not know.
            throw ParseError(.invalidQuery, error.message)
        }
    }

    private func distinctValues(of path: FieldPath, matching constraints: JSON, for request: ParseRequest) async throws
        -> [JSON]
    {
        // Only app data brings the limit, so that an upgrade refuses no request that has worked.
        var budget = request.server.settings.appData.map { _ in AggregateBudget(for: "values", limits: request.limits) }
        var seen: Set<JSON> = [.null]
        var values: [JSON] = []
        try await rows.forEachObject(matching: constraints, for: request) { object in
            for value in path.values(in: object).flatMap({ $0.array ?? [$0] }) where seen.insert(value).inserted {
                try budget?.add([value])
                values.append(value)
            }
        }
        return values
    }

    private func results(of stages: JSON, matching constraints: JSON, for request: ParseRequest) async throws -> [JSON]
    {
        let limits = request.limits
        let schema = try await storage.readObjects { try $0.schemas.schema(of: parseClass) }
        var pipeline = try Pipeline(
            try stages.string.map { try limits.json(from: Array($0.utf8), subject: "pipeline") } ?? stages,
            schema: schema, now: request.now, limits: limits, regexEngine: .pcre2)
        let clauses = [.object(try Where.object(from: constraints, limits: limits))] + pipeline.constraints
        do {
            try await rows.forEachObject(matching: ["$and": .array(clauses)], for: request) { object in
                try pipeline.add(object)
                guard pipeline.wantsMoreRows else { throw HasEnoughRows() }
            }
        } catch is HasEnoughRows {}
        return try pipeline.finish()
    }
}
