import ParseCore

/// An owner of a relation and one of its members, by their objectIds.
package typealias RelationPair = (ownerId: String, memberId: String)

/// Imported members of relations that no schema has declared yet. Only the schema tells which class they are of.
package struct WaitingMemberStore {
    let connection: any Connection

    package func add(_ pairs: [RelationPair], to relation: RelationField) throws {
        try connection.insert(batch(pairs, of: relation), into: "waiting_member", onConflict: "ON CONFLICT DO NOTHING")
    }

    /// The relations that have waiting members.
    package func relations() throws -> [RelationField] {
        connection.allowLongStatements()
        return try connection.rows("SELECT DISTINCT class, field FROM waiting_member ORDER BY class, field") {
            RelationField($0.text("field"), of: try ParseClass(name: $0.text("class")))
        }
    }

    /// Removes up to `limit` of them, and returns those.
    package func take(from relation: RelationField, limit: Int) throws -> [RelationPair] {
        let sql: SQL = """
            SELECT owner, member FROM waiting_member
            WHERE class = \(relation.ownerClass.name) AND field = \(relation.name) ORDER BY owner, member LIMIT \(limit)
            """
        let pairs: [RelationPair] = try connection.rows(sql) { ($0.text("owner"), $0.text("member")) }
        try connection.delete(batch(pairs, of: relation), from: "waiting_member")
        return pairs
    }

    private func batch(_ pairs: [RelationPair], of relation: RelationField) -> RowBatch {
        var batch = RowBatch(["class": .bytes, "field": .bytes, "owner": .bytes, "member": .bytes])
        for pair in pairs { batch.append(relation.ownerClass.name, relation.name, pair.ownerId, pair.memberId) }
        return batch
    }
}

extension AppDataTables {
    package var waitingMembers: WaitingMemberStore { WaitingMemberStore(connection: connection) }
}
