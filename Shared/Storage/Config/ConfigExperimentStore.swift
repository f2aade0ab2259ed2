import ParseCore

/// An experiment's goal or its guard, which ingest knows by one number.
package struct ExperimentEventKey: Sendable {
    package let experiment: Int64
    package let isGuard: Bool

    package init(_ number: Int64) { self.init(experiment: number / 2, isGuard: number % 2 == 1) }

    init(experiment: Int64, isGuard: Bool) {
        self.experiment = experiment
        self.isGuard = isGuard
    }

    var number: Int64 { experiment * 2 + (isGuard ? 1 : 0) }
}

/// The config's experiments. Their rows are never removed.
///
/// A write that changes an experiment, its participants or its history first locks the experiment's row.
package struct ConfigExperimentStore {
    private static let columns: SQL = """
        id, object_id, parameter, percent, goal_event, guard_event, started_at, start_version, end_reason, ended_at,
        end_version, control_changed_in, \(ConfigExperiment.Counts.columns)
        """

    let connection: any Connection

    /// - Parameter definition: The checked body of the request that starts it.
    package func insert(objectId: String, definition: JSON, startVersion: Int) throws {
        try connection.execute(
            """
            INSERT INTO config_experiment (
                object_id, parameter, percent, goal_event, guard_event, state, started_at, start_version, definition)
            VALUES (
                \(objectId), \(definition["parameter"]?.string), \(definition["percent"]), \(definition["goal"]),
                \(definition["guard"]), \(ConfigExperiment.State.running.rawValue), \(connection.now), \(startVersion),
                \(definition))
            """)
    }

    package func find(objectId: String) throws -> ConfigExperiment? {
        try select(where: "object_id = \(objectId)").first
    }

    package func find(keys: [Int64]) throws -> [ConfigExperiment] { try select(where: "id IN \(list: keys)") }

    package func running() throws -> [ConfigExperiment] {
        try select(where: "state = \(ConfigExperiment.State.running.rawValue) ORDER BY id")
    }

    /// The goals and guards whose events ingest has to pass on.
    package func tracked() throws -> [TrackedDefinition] {
        try running().flatMap { experiment in
            [(false, experiment.goalEvent), (true, experiment.guardEvent)].compactMap { isGuard, event in
                let key = ExperimentEventKey(experiment: experiment.key, isGuard: isGuard)
                return event?.object.map { TrackedDefinition(key: key.number, definition: $0) }
            }
        }
    }

    /// Locks those that exist, and returns them as their last writer has left them.
    package func lock(objectIds: [String]) throws -> [ConfigExperiment] {
        guard !objectIds.isEmpty else { return [] }
        return try select(where: "object_id IN \(list: objectIds) ORDER BY id \(connection.forUpdate)")
    }

    /// Returns the newest first.
    package func list(in state: ConfigExperiment.State?, skip: Int, limit: Int) throws -> [ConfigExperiment] {
        let condition: SQL = state.map { "state = \($0.rawValue)" } ?? "1 = 1"
        return try select(where: "\(condition) ORDER BY id DESC LIMIT \(limit) OFFSET \(skip)")
    }

    /// The bodies that started the experiments, by key. They hold a config value, and so are read only when needed.
    package func definitions(of experiments: [ConfigExperiment]) throws -> [Int64: JSON] {
        let sql: SQL = "SELECT id, definition FROM config_experiment WHERE id IN \(list: experiments.map(\.key))"
        return Dictionary(try connection.rows(sql) { ($0.int64("id"), try $0.json("definition")) }) { first, _ in first
        }
    }

    package func countByState() throws -> [ConfigExperiment.State: Int] {
        try connection.countByState(in: "config_experiment")
    }

    package func end(_ experiment: ConfigExperiment, reason: ConfigExperiment.EndReason, version: Int) throws {
        try connection.execute(
            """
            UPDATE config_experiment
            SET state = \(reason.state.rawValue), end_reason = \(reason.rawValue), ended_at = \(connection.now),
                end_version = \(version)
            WHERE id = \(experiment.key)
            """)
    }

    package func noteControlChange(of experiment: ConfigExperiment, in version: Int) throws {
        try connection.execute(
            "UPDATE config_experiment SET control_changed_in = \(version) WHERE id = \(experiment.key)")
    }

    package func save(_ counts: ConfigExperiment.Counts, of experiment: ConfigExperiment) throws {
        try connection.execute(
            """
            UPDATE config_experiment SET (\(ConfigExperiment.Counts.columns)) = \(row: counts.values)
            WHERE id = \(experiment.key)
            """)
    }

    /// The experiments whose participants have not been removed.
    package func withParticipants() throws -> [ConfigExperiment] {
        try select(where: "has_participants = 1 ORDER BY id")
    }

    package func noteParticipantsRemoved(of experiment: ConfigExperiment) throws {
        try connection.execute("UPDATE config_experiment SET has_participants = 0 WHERE id = \(experiment.key)")
    }

    private func select(where condition: SQL) throws -> [ConfigExperiment] {
        try connection.rows("SELECT \(Self.columns) FROM config_experiment WHERE \(condition)") { row in
            let ending = row.optionalText("end_reason").flatMap(ConfigExperiment.EndReason.init).map {
                ConfigExperiment.Ending(reason: $0, at: row.time("ended_at"), version: row.int("end_version"))
            }
            return ConfigExperiment(
                key: row.int64("id"), objectId: row.text("object_id"), parameter: row.text("parameter"),
                percent: try row.json("percent").number ?? 0,
                goalEvent: row.isNull("goal_event") ? nil : try row.json("goal_event"),
                guardEvent: row.isNull("guard_event") ? nil : try row.json("guard_event"),
                startedAt: row.time("started_at"), startVersion: row.int("start_version"), ending: ending,
                controlChangedInVersion: row.optionalInt64("control_changed_in").map(Int.init),
                counts: ConfigExperiment.Counts(row: row))
        }
    }
}

extension ConfigExperiment.Counts {
    static let columns: SQL = """
        control_devices, control_converted, control_guarded, treatment_devices, treatment_converted, treatment_guarded
        """

    init(row: any Row) {
        control = ConfigExperiment.GroupCounts(
            devices: row.int("control_devices"), converted: row.int("control_converted"),
            guarded: row.int("control_guarded"))
        treatment = ConfigExperiment.GroupCounts(
            devices: row.int("treatment_devices"), converted: row.int("treatment_converted"),
            guarded: row.int("treatment_guarded"))
    }

    /// In the order of `columns`.
    var values: [SQLValue] { [control, treatment].flatMap { [$0.devices, $0.converted, $0.guarded] }.map(\.sqlValue) }
}

extension Connection {
    /// The number of a table's rows for each value of its column `state`.
    func countByState<State: RawRepresentable<Int> & Hashable>(in table: SQL) throws -> [State: Int] {
        var counts: [State: Int] = [:]
        try forEachRow("SELECT state, count(*) AS total FROM \(table) GROUP BY state") { row in
            if let state = State(rawValue: row.int("state")) { counts[state] = row.int("total") }
        }
        return counts
    }
}
