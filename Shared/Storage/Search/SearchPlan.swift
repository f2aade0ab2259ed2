import ParseCore

/// The order of a search's rows, and the walks that may find them.
///
/// Walking the rows in order is quick where many match, and sorting all that an index finds is quick where few do.
/// Nothing tells beforehand which holds, or which of two indexes finds fewer. So a plan keeps up to three paths of which
/// none covers another. They read a page each in turn, and the first to finish answers.
struct SearchPlan: Sendable {
    /// So many look-ups by an identifier are quick for certain.
    private static let maxLookupsWithoutRace = 256
    /// One more is added if neither gives the order.
    private static let maxPaths = 2

    /// Nil if the rows may come in any order.
    let order: RowOrder?
    /// The most promising first. There is at least one.
    let paths: [AccessPath]

    /// A plan that goes through the rows in the order of their keys.
    init(only scan: KeyScan, order: RowOrder? = nil) {
        self.order = order
        paths = [AccessPath(scan, order: order)]
    }

    /// - Parameter ordering: Nil if the rows may come in any order. With an empty one, they come in an order that
    ///   depends only on the filter and on the class's indexes, so that `skip` can page through them.
    init(
        _ version: SchemaStore.Version, matching filter: Filter, ordering: Ordering?, in tables: any ObjectTables
    ) throws {
        let parseClass = version.schema.parseClass
        var order = ordering.map { RowOrder($0, in: parseClass) }
        let scan = try KeyScan(parseClass, matching: filter, in: tables)
        let isShort = scan.plan?.breadth == .identifier && (scan.lookUps ?? 0) <= Self.maxLookupsWithoutRace
        guard !isShort, !(scan.isExact && order?.isByKey != false) else {
            self.init(only: scan, order: order)
            return
        }
        let finder = try PathFinder(version, in: tables)
        var paths = try finder.paths(for: filter, scan: scan, order: order)
        if parseClass.isAppData, ordering?.keys.isEmpty == true,
            let natural = try Self.naturalOrdering(of: paths, in: version.schema)
        {
            order = RowOrder(natural, in: parseClass)
            paths = try finder.paths(for: filter, scan: scan, order: order)
        }
        self.init(order: order, paths: Self.best(of: paths))
    }

    private init(order: RowOrder?, paths: [AccessPath]) {
        self.order = order
        self.paths = paths
    }

    /// The order of the best index, unless one narrows the search in the order of creation. Otherwise the first rows of
    /// a range could be had only by reading all of it.
    private static func naturalOrdering(of paths: [AccessPath], in schema: Schema) throws -> Ordering? {
        guard let best = paths.first, !best.givesOrder, case .indexes(let matches) = best.source else { return nil }
        let keys = try matches.first?.naturalOrder(in: schema) ?? []
        let isShared = try matches.allSatisfy {
            try $0.naturalOrder(in: schema).first?.path.root == keys.first?.path.root
        }
        return isShared && !keys.isEmpty ? Ordering(keys: keys) : nil
    }

    private static func best(of paths: [AccessPath]) -> [AccessPath] {
        var chosen: [AccessPath] = []
        for path in paths where !chosen.contains(where: { $0.covers(path) }) {
            let addsOrder = path.givesOrder && !chosen.contains(where: \.givesOrder)
            if chosen.count < maxPaths || addsOrder { chosen.append(path) }
        }
        return chosen
    }
}
