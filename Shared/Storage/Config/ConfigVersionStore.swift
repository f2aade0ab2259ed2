import ParseCore

/// Who made a version of the config, when and why.
package struct ConfigVersion: Sendable {
    /// Versions are numbered from 1, without gaps.
    package let number: Int
    package let createdAt: Timestamp
    package let author: String?
    package let message: String?
    /// The parameters in which it differs from the version before.
    package let changed: [String]
}

/// The config service's tables, inside one transaction.
package struct ConfigVersionStore {
    private static let columns: SQL = "id, created_at, author, message, changed"

    let connection: any Connection

    package var triggerOutbox: TriggerOutbox { TriggerOutbox(connection: connection) }
    package var schedule: ScheduledChangeStore { ScheduledChangeStore(connection: connection) }
    package var experiments: ConfigExperimentStore { ConfigExperimentStore(connection: connection) }
    package var participants: ParticipantStore { ParticipantStore(connection: connection) }
    package var experimentHistory: ExperimentHistoryStore { ExperimentHistoryStore(connection: connection) }

    /// The database's clock.
    package var now: Timestamp { connection.now }

    /// Returns 0 before the first write.
    package func newestNumber() throws -> Int { Int(try connection.integer("SELECT max(id) FROM config_version") ?? 0) }

    package func find(number: Int) throws -> (version: ConfigVersion, body: JSON)? {
        try connection.row("SELECT \(Self.columns), body FROM config_version WHERE id = \(number)") {
            (try Self.version($0), try $0.json("body"))
        }
    }

    /// Returns the newest first.
    package func list(before number: Int, limit: Int) throws -> [ConfigVersion] {
        try connection.rows(
            "SELECT \(Self.columns) FROM config_version WHERE id < \(number) ORDER BY id DESC LIMIT \(limit)",
            Self.version)
    }

    package func list(numbers: [Int]) throws -> [ConfigVersion] {
        try connection.rows("SELECT \(Self.columns) FROM config_version WHERE id IN \(list: numbers)", Self.version)
    }

    /// The database refuses any number but the next.
    package func append(number: Int, body: JSON, changed: [String], author: String?, message: String?) throws {
        try connection.execute(
            """
            INSERT INTO config_version
            VALUES (\(number), \(connection.now), \(author), \(message), \(JSON.array(changed.map(JSON.string))), \(body))
            """)
    }

    private static func version(_ row: any Row) throws -> ConfigVersion {
        ConfigVersion(
            number: row.int("id"), createdAt: row.time("created_at"), author: row.optionalText("author"),
            message: row.optionalText("message"),
            changed: try row.json("changed").array?.compactMap(\.string) ?? [])
    }
}
