internal import ParseCore

/// Answers queries from the store, with the server's evaluator.
struct LocalReader {
    let tables: Tables
    /// Rows that the server has just sent, for those of which the store has no copy.
    var received: [ObjectRef: ParseObject] = [:]
    /// Nil if ACLs are ignored.
    private let roles: KnownRoles?

    init(_ tables: Tables, ignoringACLs: Bool = false) throws {
        self.tables = tables
        roles = ignoringACLs ? nil : try tables.knownRoles()
    }

    /// The pinned rows that match, in order, before `skip` and `limit`.
    func matches(of search: Search, label: String?) throws -> [ParseObject] {
        let query = try parse(search)
        let rows = try matches(of: try filter(for: query.constraints), in: search.className, label: label)
        return Self.sorting(query.ordering.keys.last?.isDescending == true ? rows.reversed() : rows, by: query.ordering)
    }

    /// The object as the device shows it; nil if it is deleted or unknown.
    func row(_ ref: ObjectRef) throws -> ParseObject? {
        guard let stored = try tables.object(ref), !stored.isPlaceholder else { return received[ref] }
        return stored.shown
    }

    func snapshots(of rows: [ParseObject], for search: Search) throws -> [Snapshot] {
        let paths = search.includes.map { $0.splitBytes(at: ".")[...] }
        return try rows.map { try snapshot(of: $0, className: search.className, including: paths) }
    }

    func snapshot(of row: ParseObject, className: String, including paths: [ArraySlice<String>] = []) throws -> Snapshot
    {
        var included: [ObjectRef: Snapshot] = [:]
        var row = row
        let fields = try including(paths, in: .object(row.fields), isIncluded: false, into: &included)
        let configuration = tables.configuration
        row.fields = fields?.withFileURLs { configuration.fileURL(named: $0)?.absoluteString ?? "" }.object ?? [:]
        let localID = try tables.localID(of: ObjectRef(className: className, id: row.objectId))
        return Snapshot(className: className, row: row, localID: localID, reader: tables.owner, included: included)
    }

    func parse(_ search: Search) throws -> ParseCore.Query {
        var search = search
        search.constraints = try tables.resolve(search.constraints)
        return try search.parsed(now: tables.now)
    }

    func filter(for constraints: Where) throws -> Filter {
        constraints.filter(answers: try constraints.subqueries.map(answer))
    }

    /// Returns nil for a pointer to an object that is deleted or hidden, which the server leaves out too.
    private func including(
        _ paths: [ArraySlice<String>], in value: JSON, isIncluded: Bool, into included: inout [ObjectRef: Snapshot]
    ) throws -> JSON? {
        if let elements = value.array {
            return .array(
                try elements.compactMap { try including(paths, in: $0, isIncluded: isIncluded, into: &included) })
        }
        if isIncluded, let ref = value.objectRef {
            guard let target = try row(ref) else { return try tables.object(ref)?.isPlaceholder == false ? nil : value }
            guard try mayRead(target, of: ref.className) else { return nil }
            var snapshot = try snapshot(of: target, className: ref.className, including: paths)
            snapshot.included.merge(included[ref]?.included ?? [:]) { new, _ in new }
            included[ref] = snapshot
            return value
        }
        guard var object = value.object else { return value }
        for name in Set(paths.compactMap(\.first)) {
            guard let member = object[name] else { continue }
            let rest = paths.filter { $0.first == name }.map { $0.dropFirst() }
            object[name] = try including(rest, in: member, isIncluded: true, into: &included)
        }
        return .object(object)
    }

    private func matches(of filter: Filter, in className: String, label: String?) throws -> [ParseObject] {
        let isHeld: SQL =
            label.map { "EXISTS (SELECT 1 FROM pin WHERE pin.object = object.key AND label = \($0))" }
            ?? "(written = \(StoredObject.waiting) OR EXISTS (SELECT 1 FROM pin WHERE pin.object = object.key))"
        let all: SQL =
            "SELECT shown FROM object WHERE owner = \(tables.owner) AND class = \(className) AND \(sql: isHeld)"
        let found =
            try tables.candidates(for: filter, in: className)?.sorted()
            .flatMap { try tables.database.run("\(sql: all) AND key = \($0)") }
            ?? tables.database.run("\(sql: all) ORDER BY +key")
        return try found.compactMap { try $0.object("shown") }
            .filter { try filter.matches(searchable($0)) && mayRead($0, of: className) }
    }

    private func answer(_ subquery: Where.Subquery) throws -> [JSON] {
        switch subquery.source {
        case .local(let parseClass, let inner):
            return try matches(of: try filter(for: inner), in: parseClass.name, label: nil)
                .flatMap { subquery.values(in: $0, of: parseClass.name) }
        case .members(let relation, let ownerId):
            let className = relation.ownerClass.name
            guard let owner = try row(ObjectRef(className: className, id: ownerId)), try mayRead(owner, of: className)
            else { return [] }
            return (owner.members[relation.name]?.array ?? []).compactMap { $0["objectId"] }
        case .external, .owners, .ownersBySubquery:
            throw BelfryError(.invalidInput, "A subquery on the device can search only app data.", code: 102)
        }
    }

    /// As on the server, an object that is deleted leaves every relation.
    func searchable(_ row: ParseObject) throws -> ParseObject {
        var row = row
        row.members = try row.members.mapValues { members in
            .array(try (members.array ?? []).filter { try $0.objectRef.map(tables.hasDeleted) != true })
        }
        return row.searchable
    }

    func mayRead(_ row: ParseObject, of className: String) throws -> Bool {
        guard let roles, let acl = row.fields["ACL"], received[ObjectRef(className: className, id: row.objectId)] != row
        else { return true }
        var names = roles.held
        // A user can hold a role without being allowed to see it. That the server has sent the row shows as much.
        if acl == row.fields[ParseObject.servedACLKey] {
            names += (acl.object?.keys ?? []).compactMap { $0.after("role:") }.filter { !roles.lost.contains($0) }
        }
        let caller = Caller(user: tables.owner.isEmpty ? nil : ["objectId": .string(tables.owner)], roles: names)
        return ClassAccess(to: Schema(try ParseClass(name: className)), for: caller).aclAllows(.read, on: row)
    }

    /// Like the server, it breaks ties by the time of creation, in the direction of the last sort key. What the server
    /// does not have yet will be the newest there. Rows of the same millisecond stay in the order given.
    static func sorting(_ rows: [ParseObject], by ordering: Ordering) -> [ParseObject] {
        let isDescending = ordering.keys.last?.isDescending == true
        let ranked = rows.map { row in
            (
                row: row, values: ordering.sortValues(of: row),
                age: (LocalID.isLocal(row.objectId) ? 1 : 0, row.createdAt)
            )
        }
        return ranked.sorted { left, right in
            if ordering.sorts(left.values, before: right.values) { return true }
            if ordering.sorts(right.values, before: left.values) { return false }
            return isDescending ? left.age > right.age : left.age < right.age
        }.map(\.row)
    }
}
