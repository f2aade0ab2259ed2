import ParseCore

/// Reads and writes goals: the definitions of the events that ingest passes on to the push service.
///
/// All pushes with the same definition share one goal, so an event costs the same however many of them there are.
package struct GoalStore {
    /// How long a goal has been tracked, and how long it is sure to be.
    package struct Entry: Sendable {
        package let key: Int64
        /// From when ingest is known to have had it, in every process.
        package let announcedAt: Timestamp?
        /// Until then it stays, even if no measurement needs it. That covers a push that is about to be stored.
        package let reservedUntil: Timestamp
    }

    let connection: any Connection

    /// The goals whose events ingest has to pass on.
    package func tracked() throws -> [TrackedDefinition] {
        try connection.rows("SELECT id, definition FROM goal") {
            TrackedDefinition(key: $0.int64("id"), definition: $0.objectOrEmpty("definition"))
        }
    }

    package func count() throws -> Int { Int(try connection.integer("SELECT count(*) FROM goal") ?? 0) }

    package func find(_ definition: JSONObject) throws -> Entry? {
        let sql: SQL = """
            SELECT id, announced_at, reserved_until FROM goal WHERE definition = \(JSON.object(definition))
            ORDER BY id LIMIT 1
            """
        return try connection.row(sql) { row in
            Entry(
                key: row.int64("id"), announcedAt: row.optionalTime("announced_at"),
                reservedUntil: row.time("reserved_until"))
        }
    }

    /// Makes other writes that add, reserve or remove a goal wait.
    package func lock() throws { try connection.lock([LockName("goals")]) }

    package func insert(_ definition: JSONObject, reservedUntil time: Timestamp) throws -> Entry {
        let key = try connection.insert(
            "INSERT INTO goal (definition, reserved_until) VALUES (\(JSON.object(definition)), \(time))")
        return Entry(key: key, announcedAt: nil, reservedUntil: time)
    }

    package func reserve(key: Int64, until time: Timestamp) throws {
        try connection.execute("UPDATE goal SET reserved_until = \(time) WHERE id = \(key)")
    }

    package func markAnnounced(key: Int64, at time: Timestamp) throws {
        try connection.execute("UPDATE goal SET announced_at = \(time) WHERE id = \(key) AND announced_at IS NULL")
    }

    /// Removes the goals that are not reserved, and whose measurements are all removed or closed before `time`.
    package func removeUnneeded(closedBefore time: Timestamp) throws {
        try lock()
        try connection.execute(
            """
            DELETE FROM goal WHERE reserved_until < \(connection.now)
            AND NOT EXISTS (SELECT 1 FROM goal_measurement AS other WHERE other.goal = goal.id AND is_enrolling = 1)
            AND NOT EXISTS (SELECT 1 FROM goal_measurement AS other WHERE other.goal = goal.id AND is_enrolling = 0
                AND closes_at >= \(time))
            """)
    }

    /// Whether there is any goal, or anything left of one.
    package func isInUse() throws -> Bool {
        let sql: SQL = """
            SELECT 1 WHERE EXISTS (SELECT 1 FROM goal) OR EXISTS (SELECT 1 FROM goal_window)
            OR EXISTS (SELECT 1 FROM goal_event) OR EXISTS (SELECT 1 FROM goal_measurement WHERE goal IS NULL)
            """
        return try connection.integer(sql) != nil
    }
}

extension InstallationStore {
    /// A window holds only the row's key, which is never used again, so without the row it names nobody.
    func forgetGoals(ofInstallation key: Int64) throws {
        for table: SQL in ["goal_member", "goal_conversion", "goal_event"] {
            try connection.execute("DELETE FROM \(table) WHERE installation = \(key)")
        }
    }
}

extension PushTables {
    package var goals: GoalStore { GoalStore(connection: connection) }
    package var goalMeasurements: GoalMeasurementStore { GoalMeasurementStore(connection: connection) }
    package var goalWindows: GoalWindowStore { GoalWindowStore(connection: connection) }
    package var goalEvents: GoalEventStore { GoalEventStore(connection: connection) }
    package var goalResults: GoalResultStore { GoalResultStore(connection: connection) }
    package var goalMembers: GoalMemberStore { GoalMemberStore(connection: connection) }
    package var goalConversions: GoalConversionStore { GoalConversionStore(connection: connection) }
}
