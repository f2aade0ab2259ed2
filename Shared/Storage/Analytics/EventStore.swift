import ParseCore

/// A raw event's place in the order of time. A page continues after one.
package struct EventPosition: Sendable {
    package let at: Timestamp
    let id: Int64
}

extension EventPosition {
    package init(before time: Timestamp) { self.init(at: time, id: 0) }

    /// Reads what `cursor` has written.
    package init?(cursor: String) {
        let parts = cursor.splitBytes(at: "_")
        guard parts.count == 2, let at = Int64(parts[0]), let id = Int64(parts[1]) else { return nil }
        self.init(at: Timestamp(milliseconds: at), id: id)
    }

    /// The position as text, for a caller to send back.
    package var cursor: String { "\(at.milliseconds)_\(id)" }

    fileprivate init(_ row: any Row) { self.init(at: row.time("at"), id: row.int64("id")) }
}

/// What a report needs of a raw event.
package struct EventSample: Sendable {
    package let position: EventPosition
    package let visitor: Int64?
    package let count: Int
    package let dimensions: JSON
    /// The name that it was sent with, if that came past the limit on names and so counts as `(other)`.
    package let ownName: String?
}

/// A raw event as it is exported.
package struct StoredEvent: Sendable {
    package let position: EventPosition
    /// Nil if the name has been deleted.
    package let name: String?
    package let installationId: String?
    package let count: Int
    package let dimensions: JSON
}

/// An event with the keys that its row refers to.
package struct NewEvent {
    package let event: Event
    fileprivate let nameId: Int64
    fileprivate let ownName: String?
    fileprivate let visitor: Int64?

    /// - Parameter keepsOwnName: Set it if `nameId` is that of `(other)`, because the event's name came past the limit.
    package init(_ event: Event, nameId: Int64, keepsOwnName: Bool, visitor: Int64?) {
        self.event = event
        self.nameId = nameId
        ownName = keepsOwnName ? event.name : nil
        self.visitor = visitor
    }
}

/// The raw events. A row is found by its time and its id, since PostgreSQL has a partition for each stretch of time.
package struct EventStore {
    let connection: any Connection

    package func insert(_ rows: [NewEvent]) throws {
        var batch = RowBatch([
            "at": .integer, "name": .integer, "visitor": .integer, "count": .integer, "own_name": .bytes,
            "dimensions": .bytes,
        ])
        for row in rows {
            let event = row.event
            batch.append(event.at, row.nameId, row.visitor, event.count, row.ownName, JSON.object(event.dimensions))
        }
        try connection.insert(batch, into: "event")
    }

    /// Adds each event's count to a row with the same name, time and dimensions, and returns the events for which there
    /// is none. A row that another transaction is changing counts as none.
    package func addToMatchingRows(_ events: [NewEvent]) throws -> [NewEvent] {
        var batch = RowBatch(["name": .integer, "at": .integer, "dimensions": .bytes, "place": .integer])
        for (place, row) in events.enumerated() {
            batch.append(row.nameId, row.event.at, JSON.object(row.event.dimensions), place)
        }
        let match: SQL = """
            SELECT id FROM event WHERE name = given.name AND at = given.at AND dimensions = given.dimensions
            LIMIT 1 \(connection.forUpdateSkipLocked)
            """
        let query = { (given: SQL) -> SQL in "SELECT place, (\(match)) AS id FROM \(given)" }
        let matches = try connection.rows(for: batch, query) { (events[$0.int("place")], $0.optionalInt64("id")) }
        for case (let row, let id?) in matches {
            try connection.execute(
                "UPDATE event SET count = count + \(row.event.count) WHERE at = \(row.event.at) AND id = \(id)")
        }
        return matches.filter { $1 == nil }.map(\.0)
    }

    /// Returns events of one name, oldest first.
    ///
    /// - Parameter readsDimensions: Parsing those takes most of the time. Without it, they are null.
    package func samples(
        name: Int64, after position: EventPosition, before end: Timestamp, limit: Int, readsDimensions: Bool = true
    ) throws -> [EventSample] {
        try page(after: position, before: end, limit: limit) { condition in
            // This runs for millions of rows, so it reads the columns by position.
            try connection.rows(
                "SELECT at, id, visitor, count, own_name, dimensions FROM event WHERE name = \(name) AND \(condition)"
            ) { row in
                EventSample(
                    position: EventPosition(at: Timestamp(milliseconds: row.int64(at: 0)), id: row.int64(at: 1)),
                    visitor: row.isNull(at: 2) ? nil : row.int64(at: 2), count: Int(row.int64(at: 3)),
                    dimensions: readsDimensions ? try row.json("dimensions") : .null,
                    ownName: row.isNull(at: 4) ? nil : row.text(at: 4))
            }
        }
    }

    /// Returns events of one name or of all, oldest first.
    package func page(name: Int64?, after position: EventPosition, before end: Timestamp, limit: Int) throws
        -> [StoredEvent]
    {
        let hasName: SQL = name.map { "event.name = \($0) AND" } ?? ""
        return try page(after: position, before: end, limit: limit) { try select(where: "\(hasName) \($0)") }
    }

    /// Returns one visitor's events of one day, in the order in which they were stored.
    package func page(visitor: Int64, day: Int, after position: EventPosition, limit: Int) throws -> [StoredEvent] {
        let isVisitors = Self.belongs(to: "\(visitor)", on: "\(day)")
        return try select(where: "\(isVisitors) AND event.id > \(position.id) ORDER BY event.id LIMIT \(limit)")
    }

    /// Returns one visitor's events of one day, newest first, without those whose name has been deleted.
    package func latest(visitor: Int64, day: Int, before position: EventPosition?, limit: Int) throws -> [StoredEvent] {
        let isVisitors = Self.belongs(to: "\(visitor)", on: "\(day)")
        // "+ 0" keeps the database from the index by time, which holds everyone's events.
        let isEarlier: SQL = position.map { "AND (at + 0, event.id) < (\($0.at), \($0.id))" } ?? ""
        let order: SQL = "ORDER BY at + 0 DESC, event.id DESC"
        return try select(where: "\(isVisitors) \(isEarlier) AND event_name.name IS NOT NULL \(order) LIMIT \(limit)")
    }

    /// Returns the time of the earliest event from `start` on.
    package func firstTime(from start: Timestamp) throws -> Timestamp? {
        try connection.time("SELECT at FROM event WHERE at >= \(start) ORDER BY at LIMIT 1")
    }

    /// Removes up to `limit` of the events that some visitors have sent on some days, and returns how many.
    package func remove(visits: [(visitor: Int64, day: Int)], limit: Int) throws -> Int {
        // In SQLite a limit holds for one row of a batch only, so there it takes the visits one by one.
        let visitsPerStatement = connection.dialect.hasArrays ? max(visits.count, 1) : 1
        var positions: [EventPosition] = []
        for start in stride(from: 0, to: visits.count, by: visitsPerStatement) where positions.count < limit {
            var batch = RowBatch(["sender": .integer, "day": .integer])
            for (visitor, day) in visits[start...].prefix(visitsPerStatement) { batch.append(visitor, day) }
            let isVisitors = Self.belongs(to: "given.sender", on: "given.day")
            let query = { [room = limit - positions.count] (given: SQL) -> SQL in
                "SELECT at, id FROM \(given) JOIN event ON \(isVisitors) LIMIT \(room)"
            }
            positions += try connection.rows(for: batch, query, decode: EventPosition.init)
        }
        try remove(positions)
        return positions.count
    }

    /// Removes up to `limit` of the events in `times`, oldest first, and returns whether any may be left.
    package func remove(in times: Range<Timestamp>, limit: Int) throws -> Bool {
        let oldest: SQL = "at >= \(times.lowerBound) AND at < \(times.upperBound) ORDER BY at"
        let lastTime: SQL = "SELECT max(at) FROM (SELECT at FROM event WHERE \(oldest) LIMIT \(limit)) old"
        guard let last = try connection.time(lastTime) else { return false }
        try connection.execute(Self.raisingHorizon(to: "VALUES (1, \(last + .milliseconds(1)))"))
        return try remove(where: oldest, limit: limit) == limit
    }

    /// Returns the time from which no event has been removed for its age.
    package func horizon() throws -> Timestamp { try connection.time("SELECT at FROM event_horizon") ?? .epoch }

    /// - Parameter row: Gives the horizon's one row, which is 1 and a time.
    static func raisingHorizon(to row: SQL) -> SQL {
        """
        INSERT INTO event_horizon \(row)
        ON CONFLICT (id) DO UPDATE SET at = excluded.at WHERE excluded.at > event_horizon.at
        """
    }

    /// It takes two statements, because with a subquery PostgreSQL reads the whole table.
    func remove(where condition: SQL, limit: Int) throws -> Int {
        let positions = try connection.rows(
            "SELECT at, id FROM event WHERE \(condition) LIMIT \(limit)", EventPosition.init)
        try remove(positions)
        return positions.count
    }

    private func remove(_ positions: [EventPosition]) throws {
        var batch = RowBatch(["at": .integer, "id": .integer])
        for position in positions { batch.append(position.at, position.id) }
        try connection.delete(batch, from: "event")
    }

    /// It takes two queries, because with `(at, id) > (…)` SQLite reads all the events of that instant again.
    func page<Value>(
        after position: EventPosition, before end: Timestamp, limit: Int, select: (SQL) throws -> [Value]
    ) throws -> [Value] {
        guard position.at < end else { return [] }
        let sameTime = try select("at = \(position.at) AND event.id > \(position.id) ORDER BY event.id LIMIT \(limit)")
        let remaining = limit - sameTime.count
        return try sameTime + select("at > \(position.at) AND at < \(end) ORDER BY at, event.id LIMIT \(remaining)")
    }

    /// The day is spelled exactly as in the index `event_by_visitor`, so that the index is used. The range says the same
    /// in the form by which PostgreSQL picks a partition.
    static func belongs(to visitor: SQL, on day: SQL) -> SQL {
        """
        at / 86400000 = \(day) AND visitor = \(visitor) AND at >= \(day) * 86400000 AND at < (\(day) + 1) * 86400000
        """
    }

    private func select(where condition: SQL) throws -> [StoredEvent] {
        let sql: SQL = """
            SELECT at, event.id AS id, event_name.name AS counted_name, own_name, installation_id, count, dimensions
            FROM event
            LEFT JOIN event_name ON event_name.id = event.name LEFT JOIN visitor ON visitor.id = event.visitor
            WHERE \(condition)
            """
        return try connection.rows(sql) { row in
            StoredEvent(
                position: EventPosition(row),
                name: row.optionalText("counted_name").map { row.optionalText("own_name") ?? $0 },
                installationId: row.optionalText("installation_id"), count: row.int("count"),
                dimensions: try row.json("dimensions"))
        }
    }
}
