import ParseCore

/// The members of relations. A write must hold the lock on the owner's row.
package struct RelationStore {
    let connection: any Connection
    let workBudget: WorkBudget?

    package func apply(_ change: RelationChange, to relation: RelationField, ownerId: String) throws {
        guard let targetClass = change.targetClass else { return }
        try workBudget?.spend((change.added.count + change.removed.count) * WorkCost.entry)
        var removed = RowBatch(["class": .bytes, "owner": .bytes, "field": .bytes, "member": .bytes])
        for member in change.removed { removed.append(relation.ownerClass.name, ownerId, relation.name, member) }
        try connection.delete(removed, from: "relation")
        try add(change.added.map { (ownerId, $0) }, to: relation, targetClass: targetClass)
    }

    /// A pair that is stored already stays as it is.
    package func add(_ pairs: [(ownerId: String, memberId: String)], to relation: RelationField, targetClass: String)
        throws
    {
        var added = RowBatch([
            "class": .bytes, "owner": .bytes, "field": .bytes, "member": .bytes, "member_class": .bytes,
        ])
        for pair in pairs {
            added.append(relation.ownerClass.name, pair.ownerId, relation.name, pair.memberId, targetClass)
        }
        try connection.insert(added, into: "relation", onConflict: "ON CONFLICT DO NOTHING")
    }

    /// The first `limit` objectIds among one row's members.
    package func members(of relation: RelationField, ownerId: String, limit: Int) throws -> [String] {
        let sql: SQL = "SELECT member FROM relation WHERE \(Self.rows(of: relation, ownerId: ownerId)) LIMIT \(limit)"
        return try connection.rows(sql) { $0.text(at: 0) }
    }

    /// The objectIds of the rows whose relation holds one of the members: up to `limit` for each, perhaps with repeats.
    package func owners(of relation: RelationField, holding memberIds: [String], in memberClass: String, limit: Int)
        throws -> [String]
    {
        try connection.rows(where: "member", isAnyOf: memberIds, type: .bytes) { isMember in
            let sql: SQL = """
                SELECT owner FROM relation WHERE member_class = \(memberClass) AND \(isMember)
                AND class = \(relation.ownerClass.name) AND field = \(relation.name) LIMIT \(limit)
                """
            return sql.plannedAfresh
        } decode: { row in
            row.text(at: 0)
        }
    }

    package func empty(_ relation: RelationField, ownerId: String) throws {
        try connection.execute("DELETE FROM relation WHERE \(Self.rows(of: relation, ownerId: ownerId))")
    }

    /// Forgets the members of every row of the class.
    package func drop(_ relation: RelationField) throws {
        connection.allowLongStatements()
        try connection.execute(
            "DELETE FROM relation WHERE class = \(relation.ownerClass.name) AND field = \(relation.name)")
    }

    /// Forgets a row, as an owner and as a member.
    func removeAll(involving objectId: String, in parseClass: ParseClass) throws {
        try connection.execute("DELETE FROM relation WHERE class = \(parseClass.name) AND owner = \(objectId)")
        try connection.execute("DELETE FROM relation WHERE member_class = \(parseClass.name) AND member = \(objectId)")
    }

    private static func rows(of relation: RelationField, ownerId: String) -> SQL {
        "class = \(relation.ownerClass.name) AND owner = \(ownerId) AND field = \(relation.name)"
    }
}
