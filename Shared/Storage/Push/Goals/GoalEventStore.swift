import ParseCore

/// An event of a registered installation that meets a goal.
package struct GoalEvent: Hashable, Sendable {
    package let installation: Int64
    package let goal: Int64
    package let at: Timestamp
    /// The key of the outbox's message that brought it.
    package let message: Int64
    package let amount: Amount

    package init(installation: Int64, goal: Int64, at: Timestamp, message: Int64, amount: Amount) {
        self.installation = installation
        self.goal = goal
        self.at = at
        self.message = message
        self.amount = amount
    }
}

/// Keeps the goal events that have arrived lately. They tell a repeated message from a new one, and count for a window
/// that is stored after them.
package struct GoalEventStore {
    private static let columns: SQL = "installation, goal, at, message, amount"

    let connection: any Connection

    /// Returns those of the events that were not stored before.
    package func insert(_ events: [GoalEvent]) throws -> [GoalEvent] {
        var batch = RowBatch([
            "installation": .integer, "goal": .integer, "at": .integer, "message": .integer, "amount": .bytes,
            "stored_at": .integer,
        ])
        let now = connection.now
        for event in events {
            batch.append(event.installation, event.goal, event.at, event.message, event.amount.description, now)
        }
        return try connection.insert(
            batch, into: "goal_event", onConflict: "ON CONFLICT DO NOTHING", returning: Self.columns, Self.decode)
    }

    /// All events that are in any of the rows' windows, and perhaps some others.
    package func find(near rows: [GoalWindowRow]) throws -> Set<GoalEvent> {
        var batch = RowBatch([
            "first_key": .integer, "last_key": .integer, "its_goal": .integer, "first_at": .integer,
            "last_at": .integer,
        ])
        for row in rows {
            guard let first = row.windows.first, let last = row.windows.last else { continue }
            batch.append(first.installation, last.installation, row.goal, row.startsAt, row.endsAt)
        }
        let found = try connection.rows(
            forEach: batch,
            { given in
                """
                SELECT \(Self.columns) FROM goal_event
                WHERE installation BETWEEN \(given["first_key"]) AND \(given["last_key"]) AND goal = \(given["its_goal"])
                AND at BETWEEN \(given["first_at"]) AND \(given["last_at"])
                """
            }, decode: Self.decode)
        return Set(found.joined())
    }

    /// The oldest comes first.
    package func find(installation key: Int64) throws -> [GoalEvent] {
        try connection.rows(
            "SELECT \(Self.columns) FROM goal_event WHERE installation = \(key) ORDER BY at, message", Self.decode)
    }

    /// Removes up to `limit` events that were stored in `times`, and returns whether more may be left.
    package func remove(storedIn times: Range<Timestamp>, limit: Int) throws -> Bool {
        let sql: SQL = """
            SELECT \(Self.columns) FROM goal_event
            WHERE stored_at >= \(times.lowerBound) AND stored_at < \(times.upperBound) ORDER BY stored_at LIMIT \(limit)
            """
        var batch = RowBatch(["installation": .integer, "goal": .integer, "at": .integer, "message": .integer])
        for event in try connection.rows(sql, Self.decode) {
            batch.append(event.installation, event.goal, event.at, event.message)
        }
        try connection.delete(batch, from: "goal_event")
        return batch.rows.count == limit
    }

    private static func decode(_ row: any Row) -> GoalEvent {
        GoalEvent(
            installation: row.int64("installation"), goal: row.int64("goal"), at: row.time("at"),
            message: row.int64("message"), amount: Amount(stored: row.text("amount")) ?? .zero)
    }
}
