import ParseAPI
import ParseCore
import Storage

/// Runs a subquery or an include on a class that has find triggers. Apps guard classes with those, so no route may get
/// round them.
struct NestedFind: Sendable {
    /// A webhook can add a subquery that calls it again.
    private static let maxDepth = 8

    let request: ParseRequest
    let storage: any ObjectStorage
    var depth = 0

    /// Returns every matching row that the caller may read, as the webhooks have left them. Of a query that `beforeFind`
    /// returns, only the `where` counts.
    ///
    /// - Parameter action: `.get` for an include, and `.find` for a subquery.
    func rows(of parseClass: ParseClass, matching constraints: JSONObject, action: Permissions.Action) async throws
        -> [ParseObject]
    {
        guard depth < Self.maxDepth else {
            throw ParseError(.pastLimit, "Subqueries with find triggers are past the limit of \(Self.maxDepth) levels.")
        }
        var parameters: JSONObject = ["where": .object(constraints)]
        var find = try await prepare(parameters, in: parseClass, action: action, replacing: nil)
        let replaced = try await find.triggers.parametersFromBeforeFind(
            parameters, wantsCount: false, isGet: action == .get, for: request)
        if let replaced {
            parameters = replaced.filter { $0.key == "where" }
            find = try await prepare(parameters, in: parseClass, action: action, replacing: find)
        }
        let policy = find.policy(for: request)
        let inner = NestedFind(request: request, storage: storage, depth: depth + 1)
        let search = Search(storage, externalClasses: inner, limits: request.limits, policy: policy)
        var rows: [ParseObject] = []
        var size = ReplySize(for: request)
        try await search.forEachObject(of: parseClass, matching: try await search.filter(for: find.constraints)) {
            try size.add($0.object.json.bytes.count)
            rows.append($0.object)
        }
        guard find.triggers.has(.afterFind) else { return rows }
        let shown = try await find.triggers.rowsFromAfterFind(
            rows, of: parseClass, parameters: parameters, for: request)
        let schema = try await storage.readObjects { try $0.schemas.schema(of: parseClass) }
        return shown.filter((try policy?(.find, schema) ?? .all).includes)
    }

    private func prepare(
        _ parameters: JSONObject, in parseClass: ParseClass, action: Permissions.Action,
        replacing original: PreparedFind?
    ) async throws -> PreparedFind {
        let query = try PreparedFind.parse(parameters, in: parseClass, for: request)
        return try await storage.readObjects {
            try PreparedFind(
                query, from: parameters, in: parseClass, for: request, tables: $0, action: action, replacing: original)
        }
    }
}

/// It answers the subqueries of app data that a search cannot run by itself.
extension NestedFind: ExternalClasses {
    func forEachRow(of query: ExternalQuery, key: String?, _ visit: (ParseObject, String) throws -> Void) async throws {
        let parseClass = try ParseClass(name: query.className)
        guard parseClass.isAppData else {
            return try await builtInClasses(for: query).forEachRow(of: query, key: key, visit)
        }
        for row in try await rows(of: parseClass, matching: query.constraints, action: .find) {
            try visit(row, parseClass.name)
        }
    }

    /// Those are searched as a master, and the scope of app data does not open them.
    private func builtInClasses(for query: ExternalQuery) throws(ParseError) -> any ExternalClasses {
        guard request.isMaster, request.apiKey == nil, let classes = request.externalClasses else {
            throw ParseError(.forbidden, "A subquery on \(query.className) needs the master key.")
        }
        return classes
    }
}
