import ParseCore

/// A `PUT /config` that is to be made later. It is removed as it becomes a version.
package struct ScheduledChange: Sendable {
    /// The numbers are stored.
    package enum State: Int, CaseIterable, Sendable {
        case waiting = 0
        case failed = 1
        case paused = 2
    }

    package let objectId: String
    package let dueAt: Timestamp
    package let createdAt: Timestamp
    package let state: State
    /// The body of the `PUT`, with the author that its caller had.
    package let body: JSONObject
    /// What webhooks are told of the caller.
    package let caller: JSONObject
    /// Set if it has failed. `error` is the body that the `PUT` would have been answered with.
    package let failure: (at: Timestamp, error: JSON)?
}

/// The config's scheduled changes. They are written under the config's lock.
package struct ScheduledChangeStore {
    private typealias State = ScheduledChange.State

    let connection: any Connection

    package func insert(objectId: String, dueAt: Timestamp, body: JSONObject, caller: JSONObject) throws {
        try connection.execute(
            """
            INSERT INTO config_schedule (object_id, due_at, created_at, state, caller, body)
            VALUES (
                \(objectId), \(dueAt), \(connection.now), \(State.waiting.rawValue), \(JSON.object(caller)),
                \(JSON.object(body)))
            """)
    }

    /// In the order in which they are to be applied.
    package func all() throws -> [ScheduledChange] { try select("ORDER BY due_at, id") }

    /// The earliest time of those that wait.
    package func nextDueTime() throws -> Timestamp? {
        try connection.time("SELECT min(due_at) FROM config_schedule WHERE state = \(State.waiting.rawValue)")
    }

    /// The change to apply next, if its time has come.
    package func firstDue() throws -> ScheduledChange? {
        try select(
            "WHERE state = \(State.waiting.rawValue) AND due_at <= \(connection.now) ORDER BY due_at, id LIMIT 1"
        )
        .first
    }

    /// How many changes there are, and the bytes of their bodies.
    package func size() throws -> (changes: Int, bytes: Int) {
        let sql: SQL = "SELECT count(*) AS changes, coalesce(sum(length(body)), 0) AS bytes FROM config_schedule"
        return try connection.row(sql) { ($0.int("changes"), $0.int("bytes")) } ?? (0, 0)
    }

    package func countByState() throws -> [ScheduledChange.State: Int] {
        try connection.countByState(in: "config_schedule")
    }

    /// Returns whether there was one.
    package func remove(objectId: String) throws -> Bool {
        try connection.changes("DELETE FROM config_schedule WHERE object_id = \(objectId)") > 0
    }

    /// Makes it wait again, and returns whether there was one.
    package func resume(objectId: String) throws -> Bool {
        try connection.changes(
            """
            UPDATE config_schedule SET state = \(State.waiting.rawValue), failed_at = NULL, error = NULL
            WHERE object_id = \(objectId)
            """) > 0
    }

    /// Marks it as failed, and returns whether it was still waiting.
    package func fail(objectId: String, with error: JSON) throws -> Bool {
        try connection.changes(
            """
            UPDATE config_schedule SET state = \(State.failed.rawValue), failed_at = \(connection.now), error = \(error)
            WHERE object_id = \(objectId) AND state = \(State.waiting.rawValue)
            """) > 0
    }

    /// Pauses all that wait, and returns how many there were. A backup can have the tables of an older release.
    func pauseAll() throws -> Int {
        guard try connection.integer("SELECT 1 FROM migration WHERE name = \("0002_experiments" as String)") != nil
        else { return 0 }
        return try connection.changes(
            "UPDATE config_schedule SET state = \(State.paused.rawValue) WHERE state = \(State.waiting.rawValue)")
    }

    private func select(_ clauses: SQL) throws -> [ScheduledChange] {
        let columns: SQL = "object_id, due_at, created_at, state, failed_at, error, caller, body"
        return try connection.rows("SELECT \(columns) FROM config_schedule \(clauses)") { row in
            ScheduledChange(
                objectId: row.text("object_id"), dueAt: row.time("due_at"), createdAt: row.time("created_at"),
                state: State(rawValue: row.int("state")) ?? .paused, body: try row.json("body").object ?? [:],
                caller: try row.json("caller").object ?? [:],
                failure: try row.optionalTime("failed_at").map { ($0, try row.json("error")) })
        }
    }
}
