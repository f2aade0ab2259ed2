internal import ParseCore

/// Lays this device's writes over the server's results.
extension LocalReader {
    /// Brings a result of the server's up to date with what this device has written since that revision.
    ///
    /// - Parameter isFirstPage: If not, a row that sorts before all of them belongs to an earlier page.
    func overlay(on ids: [String], of search: Search, since revision: Int64, isFirstPage: Bool = true) throws
        -> [ParseObject]
    {
        let className = search.className
        var rows = try ids.compactMap { try row(ObjectRef(className: className, id: $0)) }
        let written = try tables.objects(of: className, writtenSince: revision)
        // Only the server can evaluate a text search.
        guard let query = try? parse(search) else { return rows }
        // Without an order, the server may have given the rows in that of an index.
        let isSorted =
            !query.ordering.keys.isEmpty || zip(rows, rows.dropFirst()).allSatisfy { $0.createdAt <= $1.createdAt }
        guard !written.isEmpty else { return isSorted ? Self.sorting(rows, by: query.ordering) : rows }
        let filter = try filter(for: query.constraints)
        let isNegated = ["$nor", "$notInQuery", "$dontSelect", "$ne", "$nin"].contains(where: search.mentions)
        let listed = Set(ids)
        let firstValues = isFirstPage ? nil : rows.first.map(query.ordering.sortValues)
        for stored in written {
            guard let shown = stored.shown else { continue }
            let isDecidedHere = Self.knowsEnough(of: shown, for: search, query)
            let matches = try filter.matches(searchable(shown)) && mayRead(shown, of: className)
            if listed.contains(stored.ref.id) {
                // If the server's own copy fails here too, the device lacks something that the query needs.
                let isTrusted = try stored.base.map { try filter.matches(searchable($0)) } ?? true
                if !matches,
                    isTrusted || (isDecidedHere && search.selected.isEmpty && stored.written != StoredObject.waiting)
                {
                    rows.removeAll { $0.objectId == shown.objectId }
                }
            } else if matches {
                // With only part of a subquery's rows or a relation's members, a row can wrongly pass their negation.
                // So if the server had the row and left it out, that stands.
                let isNew = stored.ref.isLocal || (shown.createdRevision ?? 0) > revision
                if !isDecidedHere, isNegated, !isNew { continue }
                let values = query.ordering.sortValues(of: shown)
                if firstValues.map({ query.ordering.sorts(values, before: $0) }) != true { rows.append(shown) }
            }
        }
        return isSorted ? Self.sorting(rows, by: query.ordering) : rows
    }

    /// Those of the objects for which the device knows better than the server whether they match.
    func decided(among written: [StoredObject], for search: Search) throws -> [StoredObject] {
        guard let query = try? parse(search) else { return written.filter { $0.shown == nil || $0.ref.isLocal } }
        let filter = try filter(for: query.constraints)
        return try written.filter { stored in
            guard let shown = stored.shown, let base = stored.base, !stored.ref.isLocal else { return true }
            return try Self.knowsEnough(of: shown, for: search, query)
                || filter.matches(searchable(shown)) != filter.matches(searchable(base))
        }
    }

    /// The device has only part of the rows that a subquery searches, and of a relation's members.
    private static func knowsEnough(of row: ParseObject, for search: Search, _ query: ParseCore.Query) -> Bool {
        query.constraints.subqueries.isEmpty
            && !row.fields.contains { $0.value.typeName == "Relation" && search.mentions($0.key) }
    }

}
