import ParseCore

/// What a value is to the stored push, or the saved audience, that holds it.
package enum StoredPushPart: Sendable {
    /// A `where`.
    case constraints
    /// The values that its subqueries have found, or the object ids that its behaviours have.
    case subqueryAnswers
    /// An object with all else that the sender wrote, such as `channels`, `data` and `name`.
    case other
}

extension PushStorage {
    package typealias PushChange = @Sendable (JSON, StoredPushPart) -> JSON

    /// Changes what senders wrote in every stored push and saved audience, so that an erased person is not named.
    package func rewritePushes(_ change: @escaping PushChange) async throws {
        for column in PushColumn.all {
            var cursor: Int64 = 0
            while true {
                let page = try await read { [cursor] in
                    try column.page(after: cursor, on: $0.connection, change: change)
                }
                guard let lastKey = page.lastKey else { break }
                cursor = lastKey
                let affected = page.changedRows.map(\.key)
                guard !affected.isEmpty else { continue }
                // The write reads each row again, since it may have changed in between.
                try await write { tables in
                    for key in affected { try column.rewrite(key: key, on: tables.connection, change: change) }
                }
            }
        }
    }
}

/// A column whose JSON holds what a sender wrote.
private struct PushColumn {
    /// What a change would do to some consecutive rows.
    struct Page {
        let changedRows: [(key: Int64, newValue: JSON)]
        /// The key of the last row that was read, or nil if no row was left.
        let lastKey: Int64?
    }

    static let all = [
        PushColumn(table: "campaign_request", key: "campaign", column: "body"),
        PushColumn(table: "campaign_request", key: "campaign", column: "audience"),
        PushColumn(table: "push_status", key: "id", column: "body"),
        PushColumn(table: "audience", key: "id", column: "body"),
        PushColumn(table: "automation", key: "id", column: "push_body"),
        PushColumn(table: "automation", key: "id", column: "trigger_body"),
        PushColumn(table: "goal", key: "id", column: "definition"),
        PushColumn(table: "goal_measurement", key: "id", column: "settings"),
        PushColumn(table: "trigger_outbox", key: "id", column: "body"),
    ]

    let table: SQL
    let key: SQL
    let column: SQL

    /// Reads the next rows and works out their new values, but writes nothing.
    func page(after cursor: Int64, limit: Int = 200, on connection: any Connection, change: PushStorage.PushChange)
        throws -> Page
    {
        let sql: SQL = """
            SELECT \(key) AS row_key, \(column) AS row_json FROM \(table)
            WHERE \(key) > \(cursor) ORDER BY \(key) LIMIT \(limit) \(connection.forUpdate)
            """
        let rows = try connection.rows(sql) { row -> (key: Int64, newValue: JSON?) in
            let key = row.int64("row_key")
            guard !row.isNull("row_json"), let old = try row.json("row_json").object else { return (key, nil) }
            let new = Self.changing(old, by: change)
            return (key, new == old ? nil : .object(new))
        }
        let changedRows = rows.compactMap { row in row.newValue.map { (key: row.key, newValue: $0) } }
        return Page(changedRows: changedRows, lastKey: rows.last?.key)
    }

    func rewrite(key id: Int64, on connection: any Connection, change: PushStorage.PushChange) throws {
        // Others lock a campaign before its request.
        if table.text == "campaign_request" {
            try connection.execute("SELECT 1 FROM campaign WHERE id = \(id) \(connection.forUpdate)")
        }
        guard let row = try page(after: id - 1, limit: 1, on: connection, change: change).changedRows.first else {
            return
        }
        let new = row.newValue
        try connection.execute("UPDATE \(table) SET \(column) = \(new) WHERE \(key) = \(row.key)")
        // A campaign keeps a copy of this key from its request.
        if let supersedeKey = new["supersede_key"]?.string, table.text == "campaign_request" {
            try connection.execute(
                "UPDATE campaign SET supersede_key = \(supersedeKey) WHERE id = \(row.key) AND supersede_key IS NOT NULL"
            )
        }
    }

    private static func changing(_ object: JSONObject, by change: PushStorage.PushChange) -> JSONObject {
        JSONObject(object.map { ($0.key, changing($0.value, of: $0.key, by: change)) })
    }

    private static func changing(_ value: JSON, of member: String, by change: PushStorage.PushChange) -> JSON {
        switch member {
        case "where", "query": changingText(value) { change($0, .constraints) }
        case "payload": changingText(value) { change($0, .other) }
        case "answers", "did", "candidates": change(value, .subqueryAnswers)
        // A webhook call that is still waiting holds the push's status row, and a goal has a `where` of its own.
        case "object", "goal": value.object.map { .object(changing($0, by: change)) } ?? value
        default: change(.object([member: value]), .other)[member] ?? value
        }
    }

    /// A value that is JSON text stays text, and as it was spelled unless it changes.
    private static func changingText(_ stored: JSON, by change: (JSON) -> JSON) -> JSON {
        guard let old = stored.string.flatMap({ try? JSON(parsing: $0) }) else { return change(stored) }
        let new = change(old)
        return new == old ? stored : .string(new.text)
    }
}
