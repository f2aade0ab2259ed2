import ParseCore

/// Reads and writes automations.
///
/// The lock on an automation's row also guards what it keeps of its devices. A write takes it before it locks a campaign.
package struct AutomationStore {
    /// When an automation next has something to do.
    package struct Agenda: Sendable {
        package let key: Int64
        package let state: Automation.State
        package let event: String?
        package let nextRunAt: Timestamp?
        package let scheduledAt: Timestamp
        /// When the first of its waiting triggers is due.
        package let firstDueAt: Timestamp?
        package let hasFirstTokens: Bool
    }

    let connection: any Connection

    /// Returns its key.
    package func insert(_ automation: Automation) throws -> Int64 {
        try connection.insert(
            """
            INSERT INTO automation (object_id, created_at, \(Self.changingColumns))
            VALUES (\(automation.objectId), \(automation.createdAt), \(Self.changingValues(automation)))
            """)
    }

    package func save(_ automation: Automation) throws {
        try connection.execute(
            """
            UPDATE automation SET (\(Self.changingColumns)) = (\(Self.changingValues(automation)))
            WHERE id = \(automation.key)
            """)
    }

    /// Removes the automation with its counts and its goal's results. The caller removes its devices first.
    package func delete(key: Int64) throws {
        for table: SQL in ["automation_count", "first_token"] {
            try connection.execute("DELETE FROM \(table) WHERE automation = \(key)")
        }
        try GoalMeasurementStore(connection: connection).remove(of: .automation(key))
        try connection.execute("DELETE FROM automation WHERE id = \(key)")
    }

    /// How many automations there are. Other writes that ask wait until this one ends, so the answer stays true.
    package func lockAndCount() throws -> Int {
        try connection.lock([LockName("automations")])
        return Int(try connection.integer("SELECT count(*) FROM automation WHERE \(Self.isNotDeleted)") ?? 0)
    }

    /// The newest first.
    package func all() throws -> [Automation] { try select("\(Self.isNotDeleted) ORDER BY id DESC") }

    package func find(objectId: String) throws -> Automation? {
        try select("object_id = \(objectId) AND \(Self.isNotDeleted)").first
    }

    package func find(keys: [Int64]) throws -> [Automation] {
        keys.isEmpty ? [] : try select("id IN \(list: keys) AND \(Self.isNotDeleted) ORDER BY id")
    }

    /// Waits for their other writers, and returns them as those have left them, deleted or not.
    package func lock(keys: [Int64]) throws -> [Automation] {
        try select("id IN \(list: keys) ORDER BY id \(connection.forUpdate)")
    }

    /// The triggers of the automations that wait for an event.
    package func eventTriggers() throws -> [(key: Int64, isActive: Bool, trigger: JSONObject)] {
        let sql: SQL = "SELECT id, state, trigger_body FROM automation WHERE event IS NOT NULL AND \(Self.isNotDeleted)"
        return try connection.rows(sql) { row in
            (
                key: row.int64("id"), isActive: row.text("state") == Automation.State.active.rawValue,
                trigger: row.objectOrEmpty("trigger_body")
            )
        }
    }

    package func agendas() throws -> [Agenda] {
        let sql: SQL = """
            SELECT id, state, event, next_run_at, scheduled_at,
                (SELECT due_at FROM automation_device WHERE automation = listed.id AND due_at IS NOT NULL
                    ORDER BY due_at LIMIT 1) AS first_due_at,
                (SELECT id FROM first_token WHERE automation = listed.id ORDER BY id LIMIT 1) AS first_token
            FROM automation AS listed
            """
        return try connection.rows(sql) { row in
            Agenda(
                key: row.int64("id"), state: Automation.State(rawValue: row.text("state")) ?? .paused,
                event: row.optionalText("event"), nextRunAt: row.optionalTime("next_run_at"),
                scheduledAt: row.time("scheduled_at"), firstDueAt: row.optionalTime("first_due_at"),
                hasFirstTokens: !row.isNull("first_token"))
        }
    }

    private static let isNotDeleted: SQL = "state != \(Automation.State.deleted.rawValue)"

    private static let changingColumns: SQL = """
        updated_at, state, name, event, trigger_body, push_body, active_since, next_run_at, scheduled_at, error
        """

    private static func changingValues(_ automation: Automation) -> SQL {
        let definition = automation.definition
        return """
            \(automation.updatedAt), \(automation.state.rawValue), \(definition.name), \(definition.event),
            \(JSON.object(definition.trigger)), \(JSON.object(definition.push)), \(automation.activeSince),
            \(automation.nextRunAt), \(automation.scheduledAt), \(automation.error)
            """
    }

    private func select(_ condition: SQL) throws -> [Automation] {
        let sql: SQL = "SELECT id, object_id, created_at, \(Self.changingColumns) FROM automation WHERE \(condition)"
        return try connection.rows(sql) { row in
            let definition = Automation.Definition(
                name: row.optionalText("name"), trigger: row.objectOrEmpty("trigger_body"),
                push: row.objectOrEmpty("push_body"))
            var automation = Automation(
                objectId: row.text("object_id"), definition: definition, createdAt: row.time("created_at"))
            automation.key = row.int64("id")
            automation.updatedAt = row.time("updated_at")
            automation.state = Automation.State(rawValue: row.text("state")) ?? .paused
            automation.activeSince = row.time("active_since")
            automation.nextRunAt = row.optionalTime("next_run_at")
            automation.scheduledAt = row.time("scheduled_at")
            automation.error = row.optionalText("error")
            return automation
        }
    }
}

extension Row {
    /// For a worker that serves many rows at once, which one damaged value must not stop.
    func objectOrEmpty(_ column: String) -> JSONObject { (try? json(column))?.object ?? [:] }
}

extension PushTables {
    package var automations: AutomationStore { AutomationStore(connection: connection) }
    package var automationDevices: AutomationDeviceStore { AutomationDeviceStore(connection: connection) }
    package var automationCounts: AutomationCountStore { AutomationCountStore(connection: connection) }
    package var automationCampaigns: AutomationCampaignStore { AutomationCampaignStore(connection: connection) }
    package var eventReceipts: EventReceiptStore { EventReceiptStore(connection: connection) }
}
