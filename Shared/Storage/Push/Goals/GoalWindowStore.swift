import ParseCore

/// Reads and writes the windows of measurements, so that an event finds those of its device without any scan.
///
/// A row for every device would cost a broadcast more than all its other writes. So where several devices lie in one block
/// of 64 neighbouring keys, they share a row, whose `place` is the block. Any other device has a row of its own, whose `place`
/// is its key, so small pushes never turn up in the look-ups of devices that they did not target.
///
/// A row is **new** until the events that arrived before it have been counted.
package struct GoalWindowStore {
    private static let blockBits: Int64 = 6
    private static let minDevicesInSharedRow = 4
    private static let columns: SQL = "id, goal, measurement, starts_at, ends_at, duration, windows"

    let connection: any Connection

    /// - Parameter windows: In the order of the installations' keys.
    package func insert(_ windows: [GoalWindow], lasting length: Duration, of measurement: GoalMeasurement) throws {
        var batch = RowBatch([
            "goal": .integer, "is_shared": .integer, "place": .integer, "starts_at": .integer, "ends_at": .integer,
            "duration": .integer, "measurement": .integer, "is_new": .integer, "windows": .bytes,
        ])
        func addRow(_ windows: [GoalWindow], isShared: Bool, place: Int64) {
            let starts = windows.map(\.start)
            batch.append(
                measurement.goal, isShared, place, starts.min(), starts.max().map { $0 + length },
                (Timestamp.epoch + length).milliseconds, measurement.key, true, windows.packed)
        }
        var remaining = windows[...]
        while let block = remaining.first.map({ $0.installation >> Self.blockBits }) {
            let neighbours = remaining.prefix { $0.installation >> Self.blockBits == block }
            if neighbours.count < Self.minDevicesInSharedRow {
                for window in neighbours { addRow([window], isShared: false, place: window.installation) }
            } else {
                addRow(Array(neighbours), isShared: true, place: block)
            }
            remaining = remaining.dropFirst(neighbours.count)
        }
        try connection.insert(batch, into: "goal_window")
    }

    /// All rows that are no longer new and have a window with any of the events in it, and perhaps some others.
    package func find(near events: [GoalEvent]) throws -> [GoalWindowRow] {
        struct Place: Hashable {
            let goal: Int64
            let isShared: Bool
            let number: Int64
        }
        var times: [Place: (first: Timestamp, last: Timestamp)] = [:]
        for event in events {
            for place in [
                Place(goal: event.goal, isShared: false, number: event.installation),
                Place(goal: event.goal, isShared: true, number: event.installation >> Self.blockBits),
            ] {
                let known = times[place] ?? (event.at, event.at)
                times[place] = (min(known.first, event.at), max(known.last, event.at))
            }
        }
        var batch = RowBatch([
            "its_goal": .integer, "its_kind": .integer, "its_place": .integer, "first_at": .integer,
            "last_at": .integer,
        ])
        for (place, span) in times { batch.append(place.goal, place.isShared, place.number, span.first, span.last) }
        let found = try connection.rows(
            forEach: batch,
            { given in
                """
                SELECT \(Self.columns) FROM goal_window
                WHERE goal = \(given["its_goal"]) AND is_shared = \(given["its_kind"]) AND place = \(given["its_place"])
                AND ends_at >= \(given["first_at"]) AND starts_at <= \(given["last_at"]) AND is_new = 0
                """
            }, decode: Self.decode)
        return Array(found.joined())
    }

    package func hasNew() throws -> Bool {
        try connection.integer("SELECT min(id) FROM goal_window WHERE is_new = 1") != nil
    }

    package func findNew(limit: Int) throws -> [GoalWindowRow] {
        try connection.rows(
            "SELECT \(Self.columns) FROM goal_window WHERE is_new = 1 ORDER BY id LIMIT \(limit)", Self.decode)
    }

    package func markCounted(_ rows: [GoalWindowRow]) throws {
        let sql: SQL = "UPDATE goal_window SET is_new = 0 WHERE id IN \(list: rows.map(\.id))"
        try connection.execute(sql.plannedAfresh)
    }

    /// Removes up to `limit` rows that ended in `times`, and returns whether more may be left.
    package func remove(endedIn times: Range<Timestamp>, limit: Int) throws -> Bool {
        let sql: SQL = """
            DELETE FROM goal_window WHERE id IN (
                SELECT id FROM goal_window WHERE ends_at >= \(times.lowerBound) AND ends_at < \(times.upperBound)
                ORDER BY ends_at LIMIT \(limit))
            """
        return try connection.changes(sql.plannedAfresh) == limit
    }

    private static func decode(_ row: any Row) -> GoalWindowRow {
        GoalWindowRow(
            id: row.int64("id"), goal: row.int64("goal"), measurement: row.int64("measurement"),
            startsAt: row.time("starts_at"), endsAt: row.time("ends_at"), length: .milliseconds(row.int64("duration")),
            windows: [GoalWindow](packed: row.bytes("windows")))
    }
}

extension InstallationStore {
    /// The zones of those of the installations that have one, by their keys, whether or not they have a token.
    ///
    /// - Parameter keys: In ascending order. A few keys between them may be in the result too.
    package func timeZones(keys: [Int64]) throws -> [Int64: String] {
        guard let isWanted = SQL(covering: keys) else { return [:] }
        let rows = try connection.rows(
            "SELECT id, time_zone FROM installation WHERE id \(isWanted) AND time_zone IS NOT NULL"
        ) { ($0.int64("id"), $0.text("time_zone")) }
        return Dictionary(rows) { first, _ in first }
    }
}
