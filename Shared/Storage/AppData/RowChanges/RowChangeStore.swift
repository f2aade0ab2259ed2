import ParseCore

/// The recent writes to the classes that can be subscribed to, which any number of processes follow.
///
/// Changes have consecutive **numbers**, in the order in which they became visible. So a follower needs only the last
/// number that it has seen, and a gap tells it that it has missed some. In SQLite the id is that number. In PostgreSQL
/// ids become visible out of order, so a change is stored without a number, and `assignNumbers` gives it one after its
/// commit. Writers thus never wait for each other here.
package struct RowChangeStore {
    let connection: any Connection
    let isRecorded: @Sendable (ParseClass) -> Bool
    let signal: RowChangeSignal

    private var assignsNumbers: Bool { connection.dialect.hasLocks }
    private var number: SQL { assignsNumbers ? "number" : "id" }

    /// Call it after the rows have been written. Their locks then keep the ids of one row's changes in commit order.
    func record(_ changes: @autoclosure () -> [RowChange], in parseClass: ParseClass) throws {
        guard isRecorded(parseClass) else { return }
        var batch = RowBatch([
            "changed_at": .integer, "class": .bytes, "size": .integer, "object_id": .bytes, "created_at": .integer,
            "old_updated_at": .integer, "new_updated_at": .integer, "old_body": .bytes, "new_body": .bytes,
        ])
        for change in changes() {
            guard let row = change.new ?? change.old else { continue }
            let oldBody = change.old.map { JSON.object($0.fields).bytes }
            let newBody = change.new.map { JSON.object($0.fields).bytes }
            let size = (oldBody?.count ?? 0) + (newBody?.count ?? 0)
            batch.append(
                connection.now, parseClass.name, size, row.objectId, row.createdAt, change.old?.updatedAt,
                change.new?.updatedAt, oldBody, newBody)
        }
        try connection.insert(batch, into: "row_change")
        signal.noteRecording()
    }

    /// It is 0 before the first change, and stays when changes are removed.
    func lastNumber() throws -> Int64 {
        guard assignsNumbers else { return try connection.lastKey(of: "row_change") ?? 0 }
        return try connection.integer("SELECT last_number FROM row_change_counter") ?? 0
    }

    func hasUnnumbered() throws -> Bool {
        guard assignsNumbers else { return false }
        let sql: SQL = "SELECT id FROM row_change WHERE number IS NULL ORDER BY number, id LIMIT 1"
        return try connection.integer(sql) != nil
    }

    /// Numbers up to `limit` of the changes that have been committed, and returns the last number.
    ///
    /// Their age counts from now, since the transaction that made them may have been a long one.
    func assignNumbers(limit: Int) throws -> (lastNumber: Int64, hasMore: Bool) {
        try connection.lock([LockName("row change numbers")])
        let previous = try lastNumber()
        let update: SQL = """
            UPDATE row_change SET number = \(previous) + place, changed_at = \(connection.now) FROM (
                SELECT id, row_number() OVER (ORDER BY id) AS place
                FROM (SELECT id FROM row_change WHERE number IS NULL ORDER BY number, id LIMIT \(limit)) AS oldest
            ) AS placed WHERE row_change.id = placed.id
            """
        let count = try connection.changes(update.plannedAfresh)
        let last = previous + Int64(count)
        guard count > 0 else { return (last, false) }
        try connection.execute(
            """
            INSERT INTO row_change_counter VALUES (1, \(last))
            ON CONFLICT (id) DO UPDATE SET last_number = excluded.last_number
            """)
        return (last, count == limit)
    }

    /// Reads the changes from `numbers.lowerBound` on, or returns nil if that one has been removed.
    ///
    /// - Parameter maxBytes: The page ends with the change that brings it to this size.
    package func page(of numbers: ClosedRange<Int64>, in classes: Set<ParseClass>, maxBytes: Int) throws
        -> RowChangePage?
    {
        let first = numbers.lowerBound
        let entries = try connection.rows(
            """
            SELECT \(number) AS number, class, size FROM row_change
            WHERE \(number) BETWEEN \(first) AND \(numbers.upperBound) ORDER BY \(number)
            """
        ) { (number: $0.int64("number"), parseClass: try ParseClass(name: $0.text("class")), size: $0.int("size")) }
        var last = first - 1
        var wanted: [Int64] = []
        var bytes = 0
        for entry in entries {
            guard entry.number == last + 1, bytes < maxBytes else { break }
            last = entry.number
            guard classes.contains(entry.parseClass) else { continue }
            wanted.append(entry.number)
            bytes += entry.size
        }
        guard last >= first else { return nil }
        return RowChangePage(changes: wanted.isEmpty ? [] : try changes(numbered: wanted), lastNumber: last)
    }

    package func isEmpty() throws -> Bool { try connection.integer("SELECT id FROM row_change LIMIT 1") == nil }

    /// Removes up to `limit` numbered changes, and returns whether there may be more.
    ///
    /// One whose time lies as far in the future goes too, since the clock has then been set back.
    package func removeOlder(than age: Duration, limit: Int) throws -> Bool {
        guard try connection.tryLock(LockName("row change cleanup")) else { return false }
        let now = connection.now
        let sql: SQL = """
            DELETE FROM row_change WHERE id IN (
                SELECT id FROM row_change
                WHERE \(number) IS NOT NULL AND changed_at NOT BETWEEN \(now - age) AND \(now + age)
                ORDER BY \(number) LIMIT \(limit))
            """
        return try connection.changes(sql.plannedAfresh) == limit
    }

    private func changes(numbered numbers: [Int64]) throws -> [(parseClass: ParseClass, change: RowChange)] {
        let sql: SQL = """
            SELECT class, object_id, created_at, old_updated_at, new_updated_at, old_body, new_body FROM row_change
            WHERE \(number) IN \(list: numbers) ORDER BY \(number)
            """
        return try connection.rows(sql) { row in
            func version(updatedAt: String, body: String) throws -> ParseObject? {
                guard let time = row.optionalTime(updatedAt) else { return nil }
                return ParseObject(
                    objectId: row.text("object_id"), createdAt: row.time("created_at"), updatedAt: time,
                    fields: try row.json(body).object ?? [:])
            }
            let change = RowChange(
                old: try version(updatedAt: "old_updated_at", body: "old_body"),
                new: try version(updatedAt: "new_updated_at", body: "new_body"))
            return (try ParseClass(name: row.text("class")), change)
        }
    }
}

extension AppDataTables {
    package var rowChanges: RowChangeStore {
        RowChangeStore(connection: connection, isRecorded: options.isLiveClass, signal: rowChangeSignal)
    }
}

extension AppDataStorage {
    /// Returns the last change's number, once every change that was committed before this call has one.
    package func numberRowChanges() async throws -> Int64 {
        var progress = try await read { tables in
            (lastNumber: try tables.rowChanges.lastNumber(), hasMore: try tables.rowChanges.hasUnnumbered())
        }
        while progress.hasMore { progress = try await write { try $0.rowChanges.assignNumbers(limit: 5000) } }
        return progress.lastNumber
    }
}
