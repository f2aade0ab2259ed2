import ParseCore

/// Lists the ways in which the indexes of one class can serve a filter.
struct PathFinder {
    private typealias Constraints = [String: FieldConstraint]

    private let parseClass: ParseClass
    private let indexes: [OrderedIndex]
    private let tables: any ObjectTables

    init(_ version: SchemaStore.Version, in tables: any ObjectTables) throws {
        parseClass = version.schema.parseClass
        indexes = try version.searchableIndexes(on: tables.schemas.connection)
        self.tables = tables
    }

    /// The most promising first.
    ///
    /// - Parameter scan: The filter's own.
    func paths(for filter: Filter, scan: KeyScan, order: RowOrder?) throws -> [AccessPath] {
        try paths(for: filter, scan: scan, order: order, given: FieldConstraint.all(in: filter.conjuncts))
    }

    /// - Parameter constraints: The filter's own and, for a branch of an `$or`, those around that.
    private func paths(for filter: Filter, scan: KeyScan, order: RowOrder?, given constraints: Constraints) throws
        -> [AccessPath]
    {
        var paths = [AccessPath(scan, order: order)]
        paths += ColumnWalk.Column.allCases.compactMap { path(along: $0, order: order, given: constraints) }
        paths += indexes.compactMap { IndexMatch($0, constraints: constraints, order: order) }.map { AccessPath($0) }
        // Without ordered indexes, the scan has made all that can be made of an `$or`.
        for (position, clause) in filter.conjuncts.enumerated() where !indexes.isEmpty {
            guard case .any(let branches, _) = clause,
                let parts = try bestPaths(for: branches, order: order, given: constraints),
                let union = AccessPath(uniting: parts, name: "$or \(position)")
            else { continue }
            paths.append(union)
        }
        return paths.sorted { $0.isLikelyQuicker(than: $1) }
    }

    private func path(along column: ColumnWalk.Column, order: RowOrder?, given constraints: Constraints) -> AccessPath?
    {
        let limits = constraints[column.rawValue]?.limits ?? []
        guard !limits.isEmpty || order?.fields.first?.name == column.rawValue else { return nil }
        let walk = ColumnWalk(column, of: parseClass, limits: limits, order: order)
        return AccessPath(
            source: .column(walk), constraints: limits.isEmpty ? [] : [column.rawValue],
            narrowness: min(limits.count, 2), orderedFieldCount: walk.orderedFieldCount)
    }

    /// One path for each branch. Nil if no index narrows one of them, or if no ordered index serves any.
    private func bestPaths(for branches: [Filter], order: RowOrder?, given outer: Constraints) throws -> [AccessPath]? {
        var parts: [AccessPath] = []
        for branch in branches {
            let own = FieldConstraint.all(in: branch.conjuncts)
            let all = own.merging(outer) { $0.joined(with: $1) }
            let scan = try KeyScan(parseClass, matching: branch, in: tables)
            let best = try paths(for: branch, scan: scan, order: order, given: all).first { path in
                path.constraints.contains { own[$0] != nil || outer[$0] == nil }
            }
            guard let best else { return nil }
            parts.append(best)
        }
        return parts.contains { !$0.matches.isEmpty } ? parts : nil
    }
}

extension SchemaStore.Version {
    /// The ordered indexes that have an entry for every row.
    func searchableIndexes(on connection: any Connection) throws -> [OrderedIndex] {
        guard !indexes.ready.isEmpty else { return [] }
        return try OutsideWrites(to: schema.parseClass, connection: connection)?.exist() == true ? [] : indexes.ready
    }
}
