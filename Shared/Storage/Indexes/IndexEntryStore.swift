import ParseCore

/// Reads and writes the entries of all `OrderedIndex`es of one database.
///
/// A write must hold the lock on the row whose entries it changes, and the shared one on its schema.
struct IndexEntryStore {
    /// One row before and after a write; nil where it does not exist.
    struct Change {
        let key: Int64
        let old: ParseObject?
        let new: ParseObject?
    }

    /// Some entries of one index, which are read from one end.
    struct Range: Sendable {
        let indexId: Int64
        var lower: IndexKey
        /// It is not in the range.
        var upper: IndexKey
        var isReversed = false

        /// Leaves out the entries up to one that has been read.
        mutating func advance(past entry: IndexKey) {
            if isReversed { upper = entry } else { lower = entry.next }
        }
    }

    private typealias Entry = (indexId: Int64, key: IndexKey)

    /// The usual save changes so few entries that a batch would cost more than it saves.
    private static let maxSingleStatements = 4

    let connection: any Connection
    var workBudget: WorkBudget?

    func update(_ changes: [Change], in indexes: [OrderedIndex]) throws {
        var removed: [Entry] = []
        var added: [Entry] = []
        for index in indexes {
            for change in changes where !Self.leavesAlone(index, change) {
                let before = change.old.map { index.entries(of: $0, rowKey: change.key) } ?? []
                let after = change.new.map { index.entries(of: $0, rowKey: change.key) } ?? []
                removed += Self.entries(before, notIn: after).map { (index.id, $0) }
                added += Self.entries(after, notIn: before).map { (index.id, $0) }
            }
        }
        try workBudget?.spend((removed.count + added.count) * WorkCost.entry)
        try remove(removed)
        try add(added)
    }

    /// Removes up to `limit` of an index's entries, and returns how many it has found.
    func removeEntries(of indexId: Int64, limit: Int) throws -> Int {
        let sql: SQL = "SELECT entry FROM index_entry WHERE index_id = \(indexId) LIMIT \(limit)"
        let entries: [Entry] = try connection.rows(sql) { (indexId, IndexKey(bytes: $0.bytes(at: 0))) }
        try remove(entries)
        return entries.count
    }

    func removeAllEntries(of indexId: Int64) throws {
        connection.allowLongStatements()
        try connection.execute("DELETE FROM index_entry WHERE index_id = \(indexId)")
    }

    /// The first `limit` entries of each range, in its direction.
    func entries(in ranges: [Range], limit: Int) throws -> [[IndexKey]] {
        guard connection.dialect.hasArrays, ranges.count > 1 else {
            return try ranges.map { try entries(in: $0, limit: limit) }
        }
        var found = [[IndexKey]](repeating: [], count: ranges.count)
        for (isReversed, positions) in Dictionary(grouping: ranges.indices, by: { ranges[$0].isReversed }) {
            var batch = RowBatch(["wanted_index": .integer, "lowest": .bytes, "bound": .bytes])
            for range in positions.map({ ranges[$0] }) { batch.append(range.indexId, range.lower, range.upper) }
            let results = try connection.rows(forEach: batch) { given in
                """
                SELECT entry FROM index_entry WHERE index_id = \(given["wanted_index"])
                AND entry >= \(given["lowest"]) AND entry < \(given["bound"])
                ORDER BY entry \(Self.direction(isReversed: isReversed)) LIMIT \(limit)
                """
            } decode: { row in
                IndexKey(bytes: row.bytes(at: 0))
            }
            for (position, entries) in zip(positions, results) {
                found[position] = isReversed ? entries.sorted(by: >) : entries.sorted()
            }
        }
        return found
    }

    private func entries(in range: Range, limit: Int) throws -> [IndexKey] {
        let sql: SQL = """
            SELECT entry FROM index_entry WHERE index_id = \(range.indexId) AND entry >= \(range.lower)
            AND entry < \(range.upper) ORDER BY entry \(Self.direction(isReversed: range.isReversed)) LIMIT \(limit)
            """
        return try connection.rows(sql) { IndexKey(bytes: $0.bytes(at: 0)) }
    }

    private func add(_ entries: [Entry]) throws {
        guard entries.count <= Self.maxSingleStatements else {
            return try connection.insert(batch(of: entries), into: "index_entry", onConflict: "ON CONFLICT DO NOTHING")
        }
        for (indexId, key) in entries {
            try connection.execute("INSERT INTO index_entry VALUES (\(indexId), \(key)) ON CONFLICT DO NOTHING")
        }
    }

    private func remove(_ entries: [Entry]) throws {
        guard entries.count <= Self.maxSingleStatements else {
            return try connection.delete(batch(of: entries), from: "index_entry")
        }
        for (indexId, key) in entries {
            try connection.execute("DELETE FROM index_entry WHERE index_id = \(indexId) AND entry = \(key)")
        }
    }

    private func batch(of entries: [Entry]) -> RowBatch {
        var batch = RowBatch(["index_id": .integer, "entry": .bytes])
        for (indexId, key) in entries { batch.append(values: [indexId.sqlValue, key.sqlValue]) }
        return batch
    }

    private static func direction(isReversed: Bool) -> SQL { isReversed ? "DESC" : "ASC" }

    private static func leavesAlone(_ index: OrderedIndex, _ change: Change) -> Bool {
        guard let old = change.old, let new = change.new else { return false }
        return index.fields.allSatisfy { $0.hasSameValue(in: old, and: new) }
    }

    private static func entries(_ entries: [IndexKey], notIn others: [IndexKey]) -> [IndexKey] {
        entries.isEmpty || others.isEmpty ? entries : Array(Set(entries).subtracting(others))
    }
}
