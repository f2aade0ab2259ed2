import ParseCore

/// The raw events of one name, or of all, that have some dimensions.
package struct EventSelection: Sendable {
    /// The id of the name that they count under; nil for any.
    fileprivate let nameId: Int64?
    /// Set for the events that came past the limit on names, and so count under `(other)`.
    fileprivate let ownName: String?
    fileprivate let dimensions: DimensionFilter

    /// The columns that `includes` reads, each after a comma.
    fileprivate var columns: SQL {
        let name: SQL = ownName == nil ? "" : ", own_name"
        let values: SQL = dimensions.isEmpty ? "" : ", dimensions"
        return "\(name)\(values)"
    }

    fileprivate func includes(_ row: any Row) throws -> Bool {
        if let ownName, row.optionalText("own_name")?.hasSameBytes(as: ownName) != true { return false }
        return try dimensions.isEmpty || dimensions.matches(row.json("dimensions"))
    }
}

/// Reads who has sent which events. It uses only the indexes that ingest keeps anyway.
package struct EventSenderStore {
    /// Some consecutive events.
    package struct Page: Sendable {
        /// The key of the visitor of each selected event that has one.
        package let visitors: [Int64]
        /// Where the next page starts; nil at the end.
        package let next: EventPosition?
    }

    let connection: any Connection

    /// The selections that together hold each event that was sent under the name. A name that came past the limit may
    /// have found room since, so there can be two.
    ///
    /// - Parameter name: Nil for any.
    package func selections(named name: String?, with dimensions: DimensionFilter) throws -> [EventSelection] {
        guard let name else { return [EventSelection(nameId: nil, ownName: nil, dimensions: dimensions)] }
        let stored = try EventNameStore(connection: connection)
            .find(names: name == Event.other ? [name] : [name, Event.other])
        return stored.map {
            EventSelection(nameId: $0.id, ownName: $0.name.hasSameBytes(as: name) ? nil : name, dimensions: dimensions)
        }
    }

    /// Looks at the next `limit` events of the selection's name, oldest first.
    package func page(of selection: EventSelection, after position: EventPosition, before end: Timestamp, limit: Int)
        throws -> Page
    {
        var visitors: [Int64] = []
        let next = try forEachEvent(of: selection, after: position, before: end, limit: limit) { visitor, _, _ in
            visitors.append(visitor)
        }
        return Page(visitors: visitors, next: next)
    }

    /// Looks at the next `limit` events of the selection's name, oldest first, and visits the selected ones that have a
    /// visitor. Returns where the next page starts, or nil at the end.
    ///
    /// - Parameter withDimensions: Without it, `visit` gets nil for them.
    package func forEachEvent(
        of selection: EventSelection, after position: EventPosition, before end: Timestamp, limit: Int,
        withDimensions: Bool = false, _ visit: (_ visitor: Int64, _ milliseconds: Int64, _ dimensions: JSON?) -> Void
    ) throws -> EventPosition? {
        let hasName: SQL = selection.nameId.map { "name = \($0) AND" } ?? ""
        let columns: SQL = withDimensions ? ", dimensions \(selection.columns)" : selection.columns
        let includesAll = selection.ownName == nil && selection.dimensions.isEmpty
        var count = 0
        var next: EventPosition?
        _ = try EventStore(connection: connection).page(after: position, before: end, limit: limit) { condition in
            let countBefore = count
            let sql: SQL = "SELECT at, id, visitor \(columns) FROM event WHERE \(hasName) \(condition)"
            // This runs for millions of rows, so it reads only the columns that it needs, by position.
            try connection.forEachRow(sql) { row in
                let milliseconds = row.int64(at: 0)
                count += 1
                if count == limit {
                    next = EventPosition(at: Timestamp(milliseconds: milliseconds), id: row.int64(at: 1))
                }
                // NULL reads as 0, which is no visitor's key.
                let visitor = row.int64(at: 2)
                guard visitor != 0, try includesAll || selection.includes(row) else { return }
                visit(visitor, milliseconds, withDimensions ? try row.json("dimensions") : nil)
            }
            return Array(repeating: (), count: count - countBefore)
        }
        return next
    }

    /// For each visit, how many of the selected events in `times` that visitor has sent on that day.
    package func counts(of selection: EventSelection, visits: [(visitor: Int64, day: Int)], in times: Range<Timestamp>)
        throws -> [Int]
    {
        var batch = RowBatch(["sender": .integer, "day": .integer])
        for (visitor, day) in visits { batch.append(visitor, day) }
        // "+ 0" keeps the database from the indexes by name and by time, which hold everyone's events.
        let hasName: SQL = selection.nameId.map { "AND name + 0 = \($0)" } ?? ""
        let found = try connection.rows(forEach: batch) { given in
            """
            SELECT at \(selection.columns) FROM event
            WHERE \(EventStore.belongs(to: given["sender"], on: given["day"])) \(hasName)
            AND at + 0 >= \(times.lowerBound) AND at + 0 < \(times.upperBound)
            """
        } decode: { row in
            try selection.includes(row)
        }
        return found.map { $0.count { $0 } }
    }

    package func highestVisitorKey() throws -> Int64 { try connection.integer("SELECT max(id) FROM visitor") ?? 0 }

    /// The keys of the visitors in the range whose days, as a `Visitor` has them, pass the test.
    package func visitors(in keys: Range<Int64>, where isWanted: (_ firstDay: Int, _ dayBits: [UInt8]) -> Bool) throws
        -> [Int64]
    {
        var found: [Int64] = []
        let sql: SQL =
            "SELECT id, first_day, days FROM visitor WHERE id >= \(keys.lowerBound) AND id < \(keys.upperBound)"
        try connection.forEachRow(sql) { row in
            if isWanted(Int(row.int64(at: 1)), row.bytes(at: 2)) { found.append(row.int64(at: 0)) }
        }
        return found
    }

    /// The installation ids of those of the visitors that exist, in any order.
    package func installationIds(ofVisitors keys: [Int64]) throws -> [[UInt8]] {
        try connection.rows(where: "id", isAnyOf: keys, type: .integer) { isWanted in
            "SELECT installation_id FROM visitor WHERE \(isWanted)"
        } decode: { row in
            row.bytes(at: 0)
        }
    }

    /// Looks at the next `limit` visitors in the order of their installation ids, and returns the ids of those whose
    /// keys are wanted. `next` is the id to go on after, or nil at the end.
    package func installationIds(after start: [UInt8], limit: Int, ofVisitors isWanted: (Int64) -> Bool) throws
        -> (ids: [[UInt8]], next: [UInt8]?)
    {
        var ids: [[UInt8]] = []
        var next: [UInt8]?
        var count = 0
        let sql: SQL = """
            SELECT id, installation_id FROM visitor WHERE installation_id > \(start)
            ORDER BY installation_id LIMIT \(limit)
            """
        try connection.forEachRow(sql) { row in
            count += 1
            if isWanted(row.int64(at: 0)) { ids.append(row.bytes(at: 1)) }
            if count == limit { next = row.bytes(at: 1) }
        }
        return (ids, next)
    }
}

extension AnalyticsTables {
    package var senders: EventSenderStore { EventSenderStore(connection: connection) }
}
