import ParseCore

/// The totals that each config experiment has had at some past times.
package struct ExperimentHistoryStore {
    package typealias Point = (at: Timestamp, counts: ConfigExperiment.Counts)

    let connection: any Connection

    /// Returns the oldest first.
    package func points(of experiment: ConfigExperiment) throws -> [Point] {
        let sql: SQL = """
            SELECT at, \(ConfigExperiment.Counts.columns) FROM config_experiment_point
            WHERE experiment = \(experiment.key) ORDER BY at
            """
        return try connection.rows(sql) { ($0.time("at"), ConfigExperiment.Counts(row: $0)) }
    }

    /// The times of the points, oldest first.
    package func times(of experiment: ConfigExperiment) throws -> [Timestamp] {
        try connection.integers(
            "SELECT at FROM config_experiment_point WHERE experiment = \(experiment.key) ORDER BY at"
        )
        .map(Timestamp.init(milliseconds:))
    }

    /// Removes the points at the times in `replaced`, and then adds `point`.
    package func add(_ point: Point, to experiment: ConfigExperiment, replacing replaced: [Timestamp]) throws {
        try connection.execute(
            "DELETE FROM config_experiment_point WHERE experiment = \(experiment.key) AND at IN \(list: replaced)")
        try connection.execute(
            """
            INSERT INTO config_experiment_point (experiment, at, \(ConfigExperiment.Counts.columns))
            VALUES \(row: [experiment.key.sqlValue, point.at.sqlValue] + point.counts.values)
            """)
    }
}
