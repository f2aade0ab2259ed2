import ParseCore

/// The rows of as many of some keys as fit into one page. A client's row can be a megabyte, so a count is no bound.
package struct BoundedRead {
    /// In the order in which they were asked for, without those that no longer exist.
    package let rows: [StoredObject]
    /// The keys that are left for another page.
    package let unreadKeys: [Int64]
    /// The size of the rows' JSON.
    let bytes: Int
}

extension ObjectStore {
    /// Rows of up to this size come with the first statement. Of the others, it gives only the size.
    private static let smallRowBytes = 4096
    /// A page ends with the large row that passes this.
    private static let largeBytesPerPage = 1 << 20

    /// Reads the rows of the first few keys, and of at least one.
    package func readPage(keys: [Int64]) throws -> BoundedRead {
        guard !keys.isEmpty else { return BoundedRead(rows: [], unreadKeys: [], bytes: 0) }
        let table = try table
        var rows = [Int64: StoredObject](minimumCapacity: keys.count)
        var largeSizes: [Int64: Int] = [:]
        var smallBytes = 0
        let sql: SQL = """
            SELECT length(body) AS size, id, object_id, created_at, updated_at,
                CASE WHEN length(body) <= \(Self.smallRowBytes) THEN body END AS body
            FROM \(table.nameForKeys) WHERE id IN \(list: keys)
            """
        try connection.forEachRow(sql) { row in
            let size = row.int("size")
            if size <= Self.smallRowBytes {
                smallBytes += size
                rows[row.int64("id")] = try StoredObject(row: row, workBudget: workBudget)
            } else {
                largeSizes[row.int64("id")] = size
            }
        }
        var largeBytes = 0
        let fitting = keys.prefix { key in
            guard largeBytes < Self.largeBytesPerPage else { return false }
            largeBytes += largeSizes[key] ?? 0
            return true
        }
        let largeKeys = fitting.filter { largeSizes[$0] != nil }
        if !largeKeys.isEmpty {
            for stored in try selectAsStored("id IN \(list: largeKeys)", from: table.nameForKeys) {
                rows[stored.key] = stored
            }
        }
        return BoundedRead(
            rows: try table.addingComputedFields(to: fitting.compactMap { rows[$0] }),
            unreadKeys: Array(keys[fitting.count...]), bytes: smallBytes + largeBytes)
    }
}
