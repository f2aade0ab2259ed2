import ParseCore

/// The roles' names. The table keeps them unique, and spares a request the reading of the roles' rows.
struct RoleStore {
    let connection: any Connection

    /// The condition for the rows of `relation` that put a user, or a role, into a role.
    static func membership(of memberClass: ParseClass) -> SQL {
        let field = memberClass == .user ? "users" : "roles"
        return "member_class = \(memberClass.name) AND relation.class = \(ParseClass.role.name) AND field = \(field)"
    }

    /// The roles that hold the user, and those that hold any of these in turn, at any depth.
    func names(ofUser userId: String) throws -> [String] {
        let holdsRole: SQL = "\(Self.membership(of: .role)) AND member = held.id"
        // Unless it is made to look each role up, PostgreSQL may read the members of all roles.
        let holders: SQL =
            connection.dialect.hasArrays
            ? "LATERAL (SELECT owner FROM relation WHERE \(holdsRole) OFFSET 0) AS holder" : "relation ON \(holdsRole)"
        // `UNION` drops repeats, which ends a cycle. An import can leave the members of a role that is gone, and no
        // rights flow through those.
        let sql: SQL = """
            WITH RECURSIVE held (id) AS (
                SELECT owner FROM relation WHERE \(Self.membership(of: .user)) AND member = \(userId)
                UNION
                SELECT owner FROM held CROSS JOIN \(holders)
                WHERE (SELECT name FROM role_name WHERE role_id = held.id) IS NOT NULL)
            SELECT (SELECT name FROM role_name WHERE role_id = held.id) AS name FROM held
            """
        return try connection.rows(sql) { $0.optionalText("name") }.compactMap(\.self)
    }

    func rename(_ roleId: String, from old: String?, to new: String?) throws {
        guard old.map(JSON.string) != new.map(JSON.string) else { return }
        if let old { try connection.execute("DELETE FROM role_name WHERE name = \(old)") }
        guard let new else { return }
        guard new.utf8.count <= Limits.identifierBytes else {
            throw ParseError(.invalidRoleName, "A role's name is past the limit of \(Limits.identifierBytes) bytes.")
        }
        guard try connection.changes("INSERT INTO role_name VALUES (\(new), \(roleId)) ON CONFLICT DO NOTHING") == 1
        else { throw ParseError(.conflict, "A role named \(new.quoted) exists already.", status: 400) }
    }
}
