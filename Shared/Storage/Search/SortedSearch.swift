import ParseCore

/// A search for the first matches in an order. It is begun in the caller's transaction, and a small one ends there.
package struct SortedSearch: Sendable {
    fileprivate(set) var scanner: RowScanner
    fileprivate var top: TopRows
    /// The rows of `keys`, if the first transaction has found and read them all.
    package fileprivate(set) var rows: [ParseObject]?

    /// All of them only once the search is finished.
    package var keys: KeyList { top.keys }

    fileprivate var isFinished: Bool { top.isFull || scanner.isFinished }
}

extension Search {
    /// Plans a search for the first `limit` matches, and reads its first pages.
    package func begin(
        _ parseClass: ParseClass, matching filter: Filter, ordering: Ordering, limit: Int, in tables: any ObjectTables
    ) throws -> SortedSearch {
        let version = try tables.schemas.currentVersion(of: parseClass)
        let visibility = try policy?(.find, version.schema) ?? .all
        let plan = try SearchPlan(version, matching: filter, ordering: ordering, in: tables)
        let order = plan.order ?? RowOrder(ordering, in: parseClass)
        let scanner = RowScanner(
            plan, of: parseClass, matching: filter, visibility: visibility, wanted: limit,
            needsRows: limit <= RowScanner.maxPageSize, timeLimit: timeLimit)
        var search = SortedSearch(scanner: scanner, top: TopRows(order: order, limit: limit))
        var objects: [Int64: ParseObject] = [:]
        while !search.isFinished, search.scanner.hasRoomInFirstTransaction {
            let matches = try search.scanner.nextMatches(in: tables)
            search.top.add(matches.map(order.rank(ofMatch:)), from: search.scanner)
            for match in matches { objects[match.key] = match.object }
        }
        if search.isFinished {
            let rows = search.keys.compactMap { objects[$0] }
            search.rows = rows.count == search.keys.count ? rows : nil
        }
        return search
    }

    /// Reads the rest, a page in each transaction.
    package func finish(_ begun: SortedSearch) async throws -> SortedSearch {
        var search = begun
        let order = search.top.order
        while !search.isFinished {
            let ranks = try await readPage(of: &search.scanner) { scanner, tables in
                try scanner.resume(in: tables)
                return try scanner.nextMatches(in: tables).map(order.rank(ofMatch:))
            }
            search.top.add(ranks, from: search.scanner)
            try requireWithinLimit(bytes: search.top.heldBytes, of: "the values to sort by")
        }
        return search
    }

    /// The keys of the first `limit` matches.
    package func keys(of parseClass: ParseClass, matching filter: Filter, ordering: Ordering, limit: Int) async throws
        -> KeyList
    {
        try await sorted(parseClass, matching: filter, ordering: ordering, limit: limit).keys
    }

    func sorted(_ parseClass: ParseClass, matching filter: Filter, ordering: Ordering, limit: Int) async throws
        -> SortedSearch
    {
        try await finish(
            try await read { try begin(parseClass, matching: filter, ordering: ordering, limit: limit, in: $0) })
    }
}

extension RowOrder {
    /// A row goes unread only in the order of the keys.
    fileprivate func rank(ofMatch match: RowScanner.Match) -> RowRank {
        match.object.map { rank(of: StoredObject(key: match.key, object: $0)) } ?? RowRank(key: match.key)
    }
}
