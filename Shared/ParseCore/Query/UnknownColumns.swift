extension Where {
    /// The columns that it names and that do not exist, in the order of their names. No row has such a column, so a
    /// misspelt one matches nothing, or under `$ne` everything.
    ///
    /// Subqueries that an upstream answers are not looked into.
    package func unknownColumns(in parseClass: ParseClass, schema: (ParseClass) throws -> Schema) throws -> [String] {
        let columns = try schema(parseClass).columns
        var unknown = Set(tree.columnNames.filter { columns[$0] == nil })
        for subquery in subqueries {
            guard case .local(let innerClass, let inner) = subquery.source else { continue }
            unknown.formUnion(try inner.unknownColumns(in: innerClass, schema: schema))
            if let key = subquery.key?.root, try schema(innerClass).columns[key] == nil { unknown.insert(key) }
        }
        return unknown.sorted()
    }
}

extension Filter {
    var columnNames: [String] {
        switch self {
        case .all(let filters), .any(let filters, _), .none(let filters, _): filters.flatMap(\.columnNames)
        case .field(let path, _, _): [path.root]
        case .did, .inSet: []
        }
    }
}
