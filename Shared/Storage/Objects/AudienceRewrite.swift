import ParseModel

extension PushTables {
    /// Changes each stored copy of a push's `where`, so that an erased installation is no longer named in it.
    package func rewriteAudience(ofCampaign key: Int64, _ change: (JSON) -> JSON) throws {
        for column: SQL in ["body", "audience"] {
            let sql: SQL = "SELECT \(column) FROM campaign_request WHERE campaign = \(key) AND \(column) IS NOT NULL"
            guard var stored = try connection.row(sql, { try $0.json(0) })?.object, let old = stored["where"],
                let new = Self.rewritten(old, by: change)
            else { continue }
            stored["where"] = new
            try connection.execute(
                "UPDATE campaign_request SET \(column) = \(JSON.object(stored)) WHERE campaign = \(key)")
        }
        guard let old = try objects(.pushStatus).find(keys: [key]).first?.object.fields["query"],
            let new = Self.rewritten(old, by: change)
        else { return }
        try objects(.pushStatus).edit(key: key, at: now) { $0["query"] = new }
    }

    /// Nil if nothing changes. A `where` that is JSON text stays text.
    private static func rewritten(_ stored: JSON, by change: (JSON) -> JSON) -> JSON? {
        let old = stored.string.flatMap { try? JSON(parsing: $0) } ?? stored
        let new = change(old)
        return new == old ? nil : stored.string == nil ? new : .string(new.text)
    }
}
