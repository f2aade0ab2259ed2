import ParseModel

extension PushStorage {
    /// Gets a `where` or, if `isValueList`, the answers to its subqueries.
    package typealias AudienceChange = @Sendable (JSON, _ isValueList: Bool) -> JSON

    /// Changes every stored `where`, of pushes and of saved audiences, so that an erased installation is not named.
    package func rewriteAudiences(_ change: @escaping AudienceChange) async throws {
        for column in AudienceColumn.all {
            var cursor: Int64? = 0
            while let after = cursor {
                let page = try await read { try column.page(after: after, on: $0.connection, change: change) }
                cursor = page.last?.key
                let affected = page.filter { $0.changed != nil }.map(\.key)
                guard !affected.isEmpty else { continue }
                try await write { tables in
                    for key in affected { try column.rewrite(key: key, on: tables.connection, change: change) }
                }
            }
        }
    }
}

/// A column whose JSON holds a `where`.
private struct AudienceColumn {
    static let all = [
        AudienceColumn(table: "campaign_request", key: "campaign", column: "body", member: "where"),
        AudienceColumn(table: "campaign_request", key: "campaign", column: "audience", member: "where"),
        AudienceColumn(table: "push_status", key: "id", column: "body", member: "query"),
        AudienceColumn(table: "audience", key: "id", column: "body", member: "query"),
    ]

    let table: SQL
    let key: SQL
    let column: SQL
    let member: String

    /// Each row with its new value, if that differs.
    func page(after cursor: Int64, limit: Int = 200, on connection: any Connection, change: PushStorage.AudienceChange)
        throws -> [(key: Int64, changed: JSON?)]
    {
        let sql: SQL = "SELECT \(key), \(column) FROM \(table) WHERE \(key) > \(cursor) ORDER BY \(key) LIMIT \(limit)"
        return try connection.rows(sql) { row in
            guard !row.isNull(1), let old = try row.json(1).object else { return (row.int64(0), nil) }
            var new = old
            new[member] = old[member].map { Self.changing($0) { change($0, false) } }
            new["answers"] = old["answers"].map { change($0, true) }
            return (row.int64(0), new == old ? nil : .object(new))
        }
    }

    func rewrite(key id: Int64, on connection: any Connection, change: PushStorage.AudienceChange) throws {
        guard let row = try page(after: id - 1, limit: 1, on: connection, change: change).first, let new = row.changed
        else { return }
        try connection.execute("UPDATE \(table) SET \(column) = \(new) WHERE \(key) = \(row.key)")
    }

    /// A `where` that is JSON text stays text, and as it was spelled unless it changes.
    private static func changing(_ stored: JSON, by change: (JSON) -> JSON) -> JSON {
        guard let old = stored.string.flatMap({ try? JSON(parsing: $0) }) else { return change(stored) }
        let new = change(old)
        return new == old ? stored : .string(new.text)
    }
}
