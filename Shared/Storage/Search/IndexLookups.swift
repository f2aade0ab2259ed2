import ParseCore

/// A request for the next keys of one look-up.
struct IndexRead {
    let lookup: IndexPlan.Lookup
    let after: Int64
    let limit: Int
}

/// The reads that go to one index, with the position of each among all reads.
private struct IndexBatch {
    private(set) var rows = RowBatch(["wanted": .bytes, "after_key": .integer, "key_count": .integer])
    private(set) var positions: [Int] = []

    mutating func add(_ value: [UInt8], for read: IndexRead, at position: Int) {
        rows.append(value, read.after, read.limit)
        positions.append(position)
    }
}

/// The SQL that runs the look-ups of an `IndexPlan`.
extension ObjectStore {
    /// The keys of all rows after `key`, up to `lastKey`, in ascending order.
    func allKeys(after key: Int64, through lastKey: Int64, limit: Int) throws -> [Int64] {
        try connection.integers(
            "SELECT id FROM \(table.nameInKeyOrder) WHERE id > \(key) AND id <= \(lastKey) ORDER BY 1 LIMIT \(limit)")
    }

    /// For each read, the keys that it finds up to `lastKey`, in ascending order.
    func keys(for reads: [IndexRead], through lastKey: Int64) throws -> [[Int64]] {
        var found = [[Int64]](repeating: [], count: reads.count)
        var batches: [IndexPlan.Index: IndexBatch] = [:]
        for (position, read) in reads.enumerated() {
            switch read.lookup {
            case .entry(let index, let value):
                batches[index, default: IndexBatch()].add(value, for: read, at: position)
            case .keys(let keys):
                found[position] = Array(
                    keys.sortedSuffix(above: read.after).prefix(read.limit).prefix { $0 <= lastKey })
            case .set(let set):
                found[position] = try BehaviourSetStore(connection: connection)
                    .keys(in: set, after: read.after, through: lastKey, limit: read.limit)
            }
        }
        for (index, batch) in batches {
            for (position, keys) in zip(batch.positions, try keys(in: index, for: batch.rows, through: lastKey)) {
                found[position] = keys.sorted()
            }
        }
        return found
    }

    /// Empty if the class has no such index.
    private func keys(in index: IndexPlan.Index, for batch: RowBatch, through lastKey: Int64) throws -> [[Int64]] {
        func select(_ keyColumn: SQL, from table: SQL, where wanted: SQL) throws -> [[Int64]] {
            try connection.rows(forEach: batch) { given in
                """
                SELECT \(keyColumn) FROM \(table) WHERE \(wanted) = \(given["wanted"])
                AND \(keyColumn) > \(given["after_key"]) AND \(keyColumn) <= \(lastKey)
                ORDER BY 1 LIMIT \(given["key_count"])
                """
            } decode: { row in
                row.int64(at: 0)
            }
        }
        switch index {
        case .identifier(let field):
            guard let column = try table.identifierColumn(for: field) else { return [] }
            // "+ 0" keeps the database from walking the rows by id when the column's index is the short way.
            return try select(column.isUnique ? "id" : "id + 0", from: table.name, where: column.name)
        case .field(let field):
            guard let index = try table.fieldIndex else { return [] }
            return try select(index.keyColumn, from: index.table, where: "field = \(field) AND value")
        }
    }

    /// The keys come in the order of the column.
    func keys(whose column: IdentifierColumn, startsWith prefix: String, limit: Int) throws -> [Int64] {
        let hasPrefix = SQL(column.name, startsWith: Array(prefix.utf8))
        return try connection.integers(
            "SELECT id FROM \(table.name) WHERE \(hasPrefix) ORDER BY \(column.name) LIMIT \(limit)")
    }
}

extension [Int64] {
    /// The elements above `key`, found by binary search. The array must be sorted.
    fileprivate func sortedSuffix(above key: Int64) -> ArraySlice<Int64> {
        var low = 0
        var high = count
        while low < high {
            let middle = (low + high) / 2
            if self[middle] > key { high = middle } else { low = middle + 1 }
        }
        return self[low...]
    }
}
