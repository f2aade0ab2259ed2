import ParseCore

/// What a config experiment knows of one device.
package struct Participant: Equatable, Sendable {
    package let group: ConfigExperiment.Group
    /// Nil if only events have come so far. The device is then not counted.
    package var firstReadAt: Timestamp?
    package var lastGoalAt: Timestamp?
    package var lastGuardAt: Timestamp?

    package init(group: ConfigExperiment.Group) { self.group = group }

    fileprivate init(row: any Row) {
        group = ConfigExperiment.Group(rawValue: row.int("in_group")) ?? .control
        firstReadAt = row.optionalTime("first_read_at")
        lastGoalAt = row.optionalTime("last_goal_at")
        lastGuardAt = row.optionalTime("last_guard_at")
    }
}

/// The devices of config experiments, by the keys of their installations. A key is never used again, so a row is
/// nobody's once its installation has been deleted.
package struct ParticipantStore {
    private static let columns: SQL = "in_group, first_read_at, last_goal_at, last_guard_at"

    let connection: any Connection

    package func find(_ installations: [Int64], in experiment: ConfigExperiment) throws -> [Int64: Participant] {
        let rows = try connection.rows(where: "installation", isAnyOf: installations, type: .integer) { isWanted in
            "SELECT installation, \(Self.columns) FROM config_participant WHERE experiment = \(experiment.key) AND \(isWanted)"
        } decode: { row in
            (row.int64("installation"), Participant(row: row))
        }
        return Dictionary(rows) { first, _ in first }
    }

    /// One installation's rows, by the object ids of their experiments.
    package func find(_ installation: Int64, inExperiments objectIds: [String]) throws -> [String: Participant] {
        let sql: SQL = """
            SELECT object_id, \(Self.columns) FROM config_experiment JOIN config_participant ON experiment = id
            WHERE object_id IN \(list: objectIds) AND installation = \(installation)
            """
        let rows = try connection.rows(sql.plannedAfresh) { ($0.text("object_id"), Participant(row: $0)) }
        return Dictionary(rows) { first, _ in first }
    }

    package func save(_ participants: [Int64: Participant], in experiment: ConfigExperiment) throws {
        var batch = RowBatch([
            "experiment": .integer, "installation": .integer, "in_group": .integer, "first_read_at": .integer,
            "last_goal_at": .integer, "last_guard_at": .integer,
        ])
        for (key, each) in participants.sorted(by: { $0.key < $1.key }) {
            batch.append(experiment.key, key, each.group.rawValue, each.firstReadAt, each.lastGoalAt, each.lastGuardAt)
        }
        let update: SQL = """
            ON CONFLICT (experiment, installation) DO UPDATE SET first_read_at = excluded.first_read_at,
                last_goal_at = excluded.last_goal_at, last_guard_at = excluded.last_guard_at
            """
        try connection.insert(batch, into: "config_participant", onConflict: update)
    }

    package func remove(_ installations: [Int64], from experiment: ConfigExperiment) throws {
        var batch = RowBatch(["experiment": .integer, "installation": .integer])
        for key in installations.sorted() { batch.append(experiment.key, key) }
        try connection.delete(batch, from: "config_participant")
    }

    /// Removes up to `limit` of the experiment's participants, and returns how many.
    package func removeSome(from experiment: ConfigExperiment, limit: Int) throws -> Int {
        try connection.changes(
            """
            DELETE FROM config_participant WHERE experiment = \(experiment.key) AND installation IN (
                SELECT installation FROM config_participant WHERE experiment = \(experiment.key)
                ORDER BY installation LIMIT \(limit))
            """)
    }
}
