import ParseCore

extension RelationStore {
    /// The pairs of all owners that follow `last`, in the order of their ids.
    package func page(of relation: RelationField, after last: RelationPair?, limit: Int) throws -> [RelationPair] {
        let sql: SQL = """
            SELECT owner, member FROM relation WHERE class = \(relation.ownerClass.name)
            AND (owner, field, member) > (\(last?.ownerId ?? ""), \(relation.name), \(last?.memberId ?? ""))
            AND field = \(relation.name) ORDER BY owner, field, member LIMIT \(limit)
            """
        return try connection.rows(sql) { ($0.text("owner"), $0.text("member")) }
    }
}
