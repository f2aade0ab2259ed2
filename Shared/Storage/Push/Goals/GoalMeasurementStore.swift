import ParseCore

/// Reads and writes measurements.
///
/// A measurement is removed in two steps. It first loses its owner and its goal, which hides it, and a worker then deletes
/// its rows a batch at a time.
package struct GoalMeasurementStore {
    let connection: any Connection

    package func insert(for owner: GoalMeasurement.Owner, goal: Int64, settings: JSONObject) throws {
        try connection.execute(
            """
            INSERT INTO goal_measurement (\(owner.column), goal, settings, created_at, is_enrolling, targeted, holdout)
            VALUES (\(owner.key), \(goal), \(JSON.object(settings)), \(connection.now), 1, 0, 0)
            """)
    }

    /// The measurement must be locked.
    package func save(_ measurement: GoalMeasurement) throws {
        try connection.execute(
            """
            UPDATE goal_measurement SET is_enrolling = \(measurement.isEnrolling), closes_at = \(measurement.closesAt),
                targeted = \(measurement.targetedDevices), holdout = \(measurement.holdoutDevices)
            WHERE id = \(measurement.key)
            """)
    }

    package func lock(of owner: GoalMeasurement.Owner) throws -> GoalMeasurement? {
        try select("\(owner.column) = \(owner.key) \(connection.forUpdate)").first
    }

    package func find(campaigns keys: [Int64]) throws -> [GoalMeasurement] {
        try find(where: "campaign", isAnyOf: keys)
    }

    package func find(automations keys: [Int64]) throws -> [GoalMeasurement] {
        try find(where: "automation", isAnyOf: keys)
    }

    /// Leaves out those that have been removed.
    package func find(keys: [Int64]) throws -> [GoalMeasurement] { try find(where: "id", isAnyOf: keys) }

    /// The latest measurements of a goal whose windows have all ended.
    package func latestClosed(goal: Int64, limit: Int) throws -> [GoalMeasurement] {
        try select(
            "goal = \(goal) AND is_enrolling = 0 AND closes_at < \(connection.now) ORDER BY closes_at DESC LIMIT \(limit)"
        )
    }

    package func stopEnrolling(campaign key: Int64) throws {
        try connection.execute("UPDATE goal_measurement SET is_enrolling = 0 WHERE campaign = \(key)")
    }

    package func remove(of owner: GoalMeasurement.Owner) throws { try remove(where: "\(owner.column) = \(owner.key)") }

    func remove(campaigns keys: [Int64]) throws { try remove(where: "campaign IN \(list: keys)") }

    /// Deletes some removed measurements, with up to `limit` conversions, and returns whether it found any.
    ///
    /// Their windows are left to expire. The caller must have locked the results.
    package func deleteRemoved(limit: Int) throws -> Bool {
        let keys = try connection.integers("SELECT id FROM goal_measurement WHERE goal IS NULL LIMIT \(limit / 10)")
        guard !keys.isEmpty else { return false }
        let conversions = GoalConversionStore(connection: connection)
        guard try !conversions.deleteSome(measurements: keys, limit: limit) else { return true }
        try connection.execute("DELETE FROM goal_result WHERE measurement IN \(list: keys)")
        try connection.execute("DELETE FROM goal_measurement WHERE id IN \(list: keys)")
        return true
    }

    private func remove(where condition: SQL) throws {
        try connection.execute(
            "UPDATE goal_measurement SET campaign = NULL, automation = NULL, goal = NULL WHERE \(condition)")
    }

    private func find(where column: SQL, isAnyOf keys: [Int64]) throws -> [GoalMeasurement] {
        try connection.rows(where: column, isAnyOf: keys, type: .integer, Self.query, decode: Self.decode)
    }

    private func select(_ condition: SQL) throws -> [GoalMeasurement] {
        try connection.rows(Self.query(condition), Self.decode)
    }

    /// It leaves out removed measurements by their lack of an owner. Asked for a goal, PostgreSQL might walk that index.
    private static func query(_ condition: SQL) -> SQL {
        """
        SELECT id, campaign, automation, goal, settings, created_at, is_enrolling, closes_at, targeted, holdout
        FROM goal_measurement WHERE coalesce(campaign, automation) IS NOT NULL AND \(condition)
        """
    }

    private static func decode(_ row: any Row) -> GoalMeasurement {
        GoalMeasurement(
            key: row.int64("id"),
            owner: row.isNull("campaign") ? .automation(row.int64("automation")) : .campaign(row.int64("campaign")),
            goal: row.int64("goal"), settings: row.objectOrEmpty("settings"), createdAt: row.time("created_at"),
            isEnrolling: row.int("is_enrolling") == 1, closesAt: row.optionalTime("closes_at"),
            targetedDevices: row.int("targeted"), holdoutDevices: row.int("holdout"))
    }
}

extension GoalMeasurement.Owner {
    fileprivate var column: SQL { if case .campaign = self { "campaign" } else { "automation" } }

    fileprivate var key: Int64 {
        switch self {
        case .campaign(let key), .automation(let key): key
        }
    }
}
