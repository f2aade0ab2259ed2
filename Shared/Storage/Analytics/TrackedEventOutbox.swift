import ParseCore

/// What a goal or a guard counts, as the service that has it tells ingest.
package struct TrackedDefinition: Sendable {
    /// The service's own number for it, by which matching events come back.
    package let key: Int64
    /// What a `TrackedEvent` is made from.
    package let definition: JSONObject

    package init(key: Int64, definition: JSONObject) {
        self.key = key
        self.definition = definition
    }
}

/// A goal or a guard that counts some event.
package struct TrackedMatch: Sendable {
    /// That of its `TrackedDefinition`.
    package let key: Int64
    /// What the event adds to its sum, if anything.
    package let amount: Amount?

    package init(key: Int64, amount: Amount?) {
        self.key = key
        self.amount = amount
    }
}

/// An event on its way to the goals and guards that count it.
package struct TrackedEventMessage: OutboxMessage {
    package let key: Int64
    package let installationId: String
    package let at: Timestamp
    package let receivedAt: Timestamp
    package let matches: [TrackedMatch]
}

/// The events that wait for one service to count them. Each commits with its event.
package struct TrackedEventOutbox: OutboxTable {
    private let connection: any Connection
    private let table: SQL
    private let matches: (Event) -> [TrackedMatch]

    static func forPushGoals(_ connection: any Connection) -> Self {
        Self(connection: connection, table: "push_goal_event", matches: \.pushGoals)
    }

    static func forConfigExperiments(_ connection: any Connection) -> Self {
        Self(connection: connection, table: "config_experiment_event", matches: \.configExperiments)
    }

    /// Adds those of the events that the service counts.
    package func add(matchesAmong events: [Event]) throws {
        var batch = RowBatch(["installation_id": .bytes, "at": .integer, "received_at": .integer, "matches": .bytes])
        let now = connection.now
        for event in events where !matches(event).isEmpty {
            let pairs = matches(event).map { JSON.array([JSON($0.key), $0.amount.map { .string("\($0)") } ?? .null]) }
            batch.append(event.installationId, event.at, now, JSON.array(pairs))
        }
        try connection.insert(batch, into: table)
    }

    package func waiting(after key: Int64, limit: Int) throws -> [TrackedEventMessage] {
        let sql: SQL = """
            SELECT id, installation_id, at, received_at, matches FROM \(table)
            WHERE id > \(key) ORDER BY id LIMIT \(limit)
            """
        return try connection.rows(sql) { row in
            let pairs = (try? row.json("matches"))?.array?.compactMap(\.array) ?? []
            let matches = pairs.compactMap { pair in
                pair.first?.storedInt64.map {
                    TrackedMatch(key: $0, amount: pair.last?.string.flatMap(Amount.init(stored:)))
                }
            }
            return TrackedEventMessage(
                key: row.int64("id"), installationId: row.text("installation_id"), at: row.time("at"),
                receivedAt: row.time("received_at"), matches: matches)
        }
    }

    package func remove(_ messages: [TrackedEventMessage]) throws {
        guard !messages.isEmpty else { return }
        try connection.execute("DELETE FROM \(table) WHERE id IN \(list: messages.map(\.key))")
    }

    package func removeAll(installationIds: [String]) throws {
        guard !installationIds.isEmpty else { return }
        try connection.execute("DELETE FROM \(table) WHERE installation_id IN \(list: installationIds)")
    }
}
