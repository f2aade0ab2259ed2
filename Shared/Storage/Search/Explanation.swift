import ParseCore

/// The reply to `explain`, which `docs/indexes.md` describes.
extension Search {
    /// Runs a search, and says how it has found its rows.
    ///
    /// - Parameter limit: With 0, it explains the count.
    package func explanation(of parseClass: ParseClass, matching filter: Filter, ordering: Ordering, limit: Int)
        async throws -> JSONObject
    {
        guard limit > 0 else {
            var count = 0
            let scanner = try await scan(parseClass, matching: filter, for: .count) { count += $0.count }
            return scanner.explanation(rowsFound: count)
        }
        let search = try await sorted(parseClass, matching: filter, ordering: ordering, limit: limit)
        return search.scanner.explanation(rowsFound: search.keys.count)
    }
}

extension RowScanner {
    fileprivate func explanation(rowsFound: Int) -> JSONObject {
        var others = plan.paths
        let answering = others.remove(at: answeringPath)
        let order = (plan.order?.fields ?? []).filter { $0.kind != .rowKey }.map { field in
            JSON.string(
                field.kind == .place ? "distance of \(field.name)" : (field.isDescending ? "-" : "") + field.name)
        }
        return [
            "className": .string(parseClass.name), "plan": answering.explanation,
            "otherPlans": .array(others.map(\.explanation)), "order": .array(order), "rowsRead": JSON(rowsRead),
            "rowsFound": JSON(rowsFound), "transactions": JSON(transactions),
        ]
    }
}

extension AccessPath {
    fileprivate var explanation: JSON {
        [
            "method": .string(method), "indexes": .array(indexNames.sorted().map(JSON.string)),
            "fields": .array(narrowingFields.sorted().map(JSON.string)), "ranges": JSON(rangeCount),
            "givesOrder": .bool(givesOrder),
        ]
    }

    private var method: String {
        switch source {
        case .keys(let scan): scan.plan == nil ? "scan" : "lookup"
        case .column: "range"
        case .indexes(let matches): matches.allSatisfy(\.regions.isEmpty) ? "range" : "places"
        case .union: "union"
        }
    }

    private var indexNames: Set<String> {
        switch source {
        case .keys: constraints
        case .column(let walk): [walk.column.rawValue]
        case .indexes(let matches): Set(matches.map(\.index.name))
        case .union(let parts): Set(parts.flatMap(\.indexNames))
        }
    }

    private var narrowingFields: Set<String> {
        switch source {
        case .keys, .column: constraints
        case .indexes(let matches): Set(matches.flatMap(\.narrowingFields))
        case .union(let parts): Set(parts.flatMap(\.narrowingFields))
        }
    }

    private var rangeCount: Int {
        switch source {
        case .keys(let scan): scan.lookUps ?? 0
        case .column: 1
        case .indexes(let matches): matches.reduce(0) { $0 + $1.rangeCount }
        case .union(let parts): parts.reduce(0) { $0 + $1.rangeCount }
        }
    }
}
