import ParseCore

/// A table of (field, value, row key) that finds the rows of one class by the value of a field.
///
/// It serves the installations' channels, pointers and indexed fields. Unlike an `OrderedIndex`, it finds only equal
/// values, but always in the order of the rows' keys, in which a push is planned. An array has an entry for each element.
struct FieldIndex {
    /// One row's fields before and after a write.
    struct Change {
        let key: Int64
        let old: JSONObject
        let new: JSONObject
    }

    private typealias Entry = (field: String, value: [UInt8], key: Int64)

    /// The usual save adds so few entries that a batch would cost more than it saves.
    private static let maxSingleInserts = 4

    let table: SQL
    /// The column that holds the row's key.
    let keyColumn: SQL
    let connection: any Connection
    let workBudget: WorkBudget?

    /// Brings the rows' entries for `fields` in line with their new values.
    func update(_ changes: [Change], fields: Set<String>) throws {
        var removed: [Entry] = []
        var added: [Entry] = []
        for change in changes {
            for field in fields where change.old[field] != change.new[field] {
                let before = Self.entries(change.old[field])
                let after = Self.entries(change.new[field])
                for value in before.subtracting(after) { removed.append((field, value.bytes, change.key)) }
                for value in after.subtracting(before) { added.append((field, value.bytes, change.key)) }
            }
        }
        try workBudget?.spend((removed.count + added.count) * WorkCost.entry)
        if !removed.isEmpty { try connection.delete(batch(of: removed), from: table) }
        guard added.count <= Self.maxSingleInserts else {
            return try connection.insert(batch(of: added), into: table, onConflict: "ON CONFLICT DO NOTHING")
        }
        for (field, value, key) in added {
            try connection.execute("INSERT INTO \(table) VALUES (\(field), \(value), \(key)) ON CONFLICT DO NOTHING")
        }
    }

    /// Removes up to `limit` of a field's entries, and returns how many it has removed.
    func removeEntries(field: String, limit: Int) throws -> Int {
        let sql: SQL = "SELECT value, \(keyColumn) AS row_key FROM \(table) WHERE field = \(field) LIMIT \(limit)"
        let entries: [Entry] = try connection.rows(sql) { (field, $0.bytes("value"), $0.int64("row_key")) }
        try connection.delete(batch(of: entries), from: table)
        return entries.count
    }

    /// The indexed strings that start with `prefix`. Nil if the index cannot help, because there are more than `limit`
    /// or the prefix is longer than what an entry keeps.
    func values(field: String, prefix: String, limit: Int) throws -> [IndexValue]? {
        guard let start = IndexValue(.string(prefix))?.bytes, start.count < IndexValue.maxPlainBytes else { return nil }
        let sql: SQL = """
            SELECT DISTINCT value FROM \(table) WHERE field = \(field) AND \(SQL("value", startsWith: start))
            LIMIT \(limit + 1)
            """
        let values = try connection.rows(sql) { IndexValue(stored: $0.bytes("value")) }
        return values.count <= limit ? values : nil
    }

    /// The first `limit` strings that the field holds, each with the number of rows that hold it.
    func stringCounts(field: String, limit: Int) throws -> [(String, Int)] {
        let isString = SQL("value", startsWith: Array("s".utf8))
        let sql: SQL = """
            SELECT value, count(*) AS row_count FROM \(table) WHERE field = \(field) AND \(isString)
            GROUP BY value ORDER BY value LIMIT \(limit)
            """
        return try connection.rows(sql) { row in
            let bytes = row.bytes("value")
            let text = String(decoding: bytes.prefix(IndexValue.maxPlainBytes).dropFirst(), as: UTF8.self)
            return (bytes.count > IndexValue.maxPlainBytes ? text + "…" : text, row.int("row_count"))
        }
    }

    private func batch(of entries: [Entry]) -> RowBatch {
        var batch = RowBatch(["field": .bytes, "value": .bytes, keyColumn: .integer])
        for (field, value, key) in entries { batch.append(field, value, key) }
        return batch
    }

    private static func entries(_ value: JSON?) -> Set<IndexValue> {
        Set((value.map { $0.array ?? [$0] } ?? []).compactMap(IndexValue.init(_:)))
    }
}
