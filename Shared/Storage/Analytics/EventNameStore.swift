import ParseCore

/// An event name that has been seen, with the dimensions by which it is rolled up.
package struct EventName: Sendable {
    package let id: Int64
    package let name: String
    /// Strings, in the order of their bytes.
    package fileprivate(set) var dimensions: [JSON] = []
    /// How many of those count against the limit for master keys.
    package fileprivate(set) var dimensionsFromMaster = 0
}

/// The event names and their dimensions, and which of them were first sent with a master key.
package struct EventNameStore {
    /// In `master_name`, this dimension stands for the name itself.
    private static let nameItself = ""
    /// Events share so many locks on their dimensions, since PostgreSQL has no room for one each.
    private static let dimensionLocks: Int64 = 64

    let connection: any Connection

    package func find(_ name: String) throws -> EventName? { try find(names: [name]).first }

    /// - Parameter names: No two may be equal.
    package func find(names: [String]) throws -> [EventName] {
        Self.merged(try connection.rows(where: "name", isAnyOf: names, type: .bytes, Self.query, decode: Self.decode))
    }

    /// - Parameter ids: No two may be equal.
    package func find(ids: [Int64]) throws -> [EventName] {
        Self.merged(try connection.rows(where: "id", isAnyOf: ids, type: .integer, Self.query, decode: Self.decode))
    }

    package func all() throws -> [EventName] {
        Self.merged(try connection.rows(Self.query(where: "name IS NOT NULL"), Self.decode))
    }

    /// Returns how many events there have been, by the id of their name. It includes what is not folded yet.
    package func totals() throws -> [Int64: Int] {
        let sql: SQL = """
            SELECT id, total FROM event_name
            UNION ALL SELECT event, CAST(sum(count) AS BIGINT) FROM rollup_delta WHERE dimension = \("") GROUP BY event
            """
        return Dictionary(try connection.rows(sql) { ($0.int64("id"), $0.int("total")) }, uniquingKeysWith: +)
    }

    /// Returns every name, with whether it counts against the limit for master keys.
    package func origins() throws -> [(name: String, isFromMaster: Bool)] {
        let sql: SQL = """
            SELECT name, (SELECT 1 FROM master_name WHERE event = id AND dimension = \(Self.nameItself)) AS mark
            FROM event_name WHERE name IS NOT NULL
            """
        return try connection.rows(sql) { ($0.text("name"), !$0.isNull("mark")) }
    }

    /// Keeps other transactions from adding names until this one ends.
    package func lockNames() throws { try connection.lock([LockName("event names")]) }

    /// Keeps other transactions from adding dimensions to these events until this one ends.
    package func lockDimensions(of events: [Int64]) throws {
        try connection.lock(events.map { LockName("event dimensions", String($0 % Self.dimensionLocks)) })
    }

    /// Call `lockNames` first.
    package func insert(names: [(name: String, isFromMaster: Bool)]) throws {
        var batch = RowBatch(["name": .bytes, "total": .integer])
        for (name, _) in names { batch.append(name, 0) }
        let inserted = try connection.insert(batch, into: "event_name", returning: "id, name") {
            (id: $0.int64("id"), name: JSON.string($0.text("name")))
        }
        let fromMaster = Set(names.filter(\.isFromMaster).map { JSON.string($0.name) })
        try insert(
            inserted.filter { fromMaster.contains($0.name) }.map { ($0.id, Self.nameItself) }, into: "master_name")
    }

    /// Call `lockDimensions` first.
    package func insert(dimensions: [(event: Int64, dimension: String, isFromMaster: Bool)]) throws {
        try insert(dimensions.map { ($0.event, $0.dimension) }, into: "event_dimension")
        try insert(dimensions.filter(\.isFromMaster).map { ($0.event, $0.dimension) }, into: "master_name")
    }

    /// Adds to the totals of names, by their ids, and so locks their rows.
    ///
    /// An event that was being stored while its name was deleted can commit after the name's rows have been removed.
    /// The name then comes back here as a deleted one, so that the event's rows are removed too.
    package func addToTotals(_ counts: [Int64: Int]) throws {
        var batch = RowBatch(["id": .integer, "total": .integer])
        for (id, count) in counts.sorted(by: { $0.key < $1.key }) { batch.append(id, count) }
        try connection.insert(
            batch, into: "event_name",
            onConflict: "ON CONFLICT (id) DO UPDATE SET total = event_name.total + excluded.total")
    }

    /// Hides an event in constant time, and leaves its rows to `removeRowsOfDeleted`. Returns false if it is unknown.
    package func delete(_ name: String) throws -> Bool {
        try connection.changes("UPDATE event_name SET name = NULL WHERE name = \(name)") == 1
    }

    /// Removes up to `limit` rows of a deleted event, and returns whether any may be left.
    package func removeRowsOfDeleted(limit: Int) throws -> Bool {
        // With the name's row locked, no fold can add to the rollups that are being removed.
        let deleted: SQL =
            "SELECT id FROM event_name WHERE name IS NULL ORDER BY id LIMIT 1 \(connection.forUpdate)"
        guard let id = try connection.integer(deleted) else { return false }
        if try EventStore(connection: connection).remove(where: "name = \(id)", limit: limit) > 0 { return true }
        if try RollupStore(connection: connection).remove(event: id, limit: limit) > 0 { return true }
        if try SumStore(connection: connection).remove(event: id, limit: limit) > 0 { return true }
        try connection.execute("DELETE FROM sum_backfill WHERE event = \(id)")
        try connection.execute("DELETE FROM value_count WHERE event = \(id)")
        try connection.execute("DELETE FROM master_value_count WHERE event = \(id)")
        try connection.execute("DELETE FROM master_name WHERE event = \(id)")
        try connection.execute("DELETE FROM event_dimension WHERE event = \(id)")
        try connection.execute("DELETE FROM event_name WHERE id = \(id)")
        return true
    }

    private func insert(_ dimensions: [(event: Int64, dimension: String)], into table: SQL) throws {
        var batch = RowBatch(["event": .integer, "dimension": .bytes])
        for (event, dimension) in dimensions { batch.append(event, dimension) }
        try connection.insert(batch, into: table)
    }

    /// Selects a row for each dimension of a name, or one row for a name that has none.
    private static func query(where condition: SQL) -> SQL {
        """
        SELECT id, name, dimension,
            (SELECT 1 FROM master_name mark WHERE mark.event = id AND mark.dimension = known.dimension) AS mark
        FROM event_name LEFT JOIN event_dimension known ON known.event = id
        WHERE \(condition) ORDER BY name, id, dimension
        """
    }

    private static func decode(_ row: any Row) -> EventName {
        EventName(
            id: row.int64("id"), name: row.optionalText("name") ?? "",
            dimensions: row.optionalText("dimension").map { [.string($0)] } ?? [],
            dimensionsFromMaster: row.isNull("mark") ? 0 : 1)
    }

    /// Joins the neighbouring rows of each name.
    private static func merged(_ rows: [EventName]) -> [EventName] {
        var names: [EventName] = []
        for row in rows {
            if names.last?.id == row.id {
                names[names.count - 1].dimensions += row.dimensions
                names[names.count - 1].dimensionsFromMaster += row.dimensionsFromMaster
            } else {
                names.append(row)
            }
        }
        return names
    }
}
