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

    /// Brings a result of the server's up to date with what this device has written since that revision.
    ///
    /// - Parameter isFirstPage: If not, a row that sorts before all of them belongs to an earlier page.
    func overlay(on ids: [String], of search: Search, since revision: Int64, isFirstPage: Bool = true) throws
        -> [ParseObject]
    {
        let className = search.className
        var rows = try ids.compactMap { try row(ObjectRef(className: className, id: $0)) }
        let written = try tables.objects(of: className, writtenSince: revision)
        // Only the server can evaluate a text search.
        guard let query = try? parse(search) else { return rows }
        // Without an order, the server may have given the rows in that of an index.
        let isSorted =
            !query.ordering.keys.isEmpty || zip(rows, rows.dropFirst()).allSatisfy { $0.createdAt <= $1.createdAt }
        guard !written.isEmpty else { return isSorted ? Self.sorting(rows, by: query.ordering) : rows }
        let filter = try filter(for: query.constraints)
        let isNegated = ["$nor", "$notInQuery", "$dontSelect", "$ne", "$nin"].contains(where: search.mentions)
        let listed = Set(ids)
        let firstValues = isFirstPage ? nil : rows.first.map(query.ordering.sortValues)
        for stored in written {
            guard let shown = stored.shown else { continue }
            let isDecidedHere = Self.knowsEnough(of: shown, for: search, query)
            let matches = try filter.matches(searchable(shown)) && mayRead(shown, of: className)
            if listed.contains(stored.ref.id) {
                // If the server's own copy fails here too, the device lacks something that the query needs.
                let isTrusted = try stored.base.map { try filter.matches(searchable($0)) } ?? true
                if !matches,
                    isTrusted || (isDecidedHere && search.selected.isEmpty && stored.written != StoredObject.waiting)
                {
                    rows.removeAll { $0.objectId == shown.objectId }
                }
            } else if matches {
                // With only part of a subquery's rows or a relation's members, a row can wrongly pass their negation.
                let isFromElsewhere = try !stored.ref.isLocal && tables.localID(of: stored.ref) == nil
                if !isDecidedHere, isNegated, isFromElsewhere { continue }
                let values = query.ordering.sortValues(of: shown)
                if firstValues.map({ query.ordering.sorts(values, before: $0) }) != true { rows.append(shown) }
            }
        }
        return isSorted ? Self.sorting(rows, by: query.ordering) : rows
    }

    /// Those of the objects for which the device knows better than the server whether they match.
    func decided(among written: [StoredObject], for search: Search) throws -> [StoredObject] {
        guard let query = try? parse(search) else { return written.filter { $0.shown == nil || $0.ref.isLocal } }
        let filter = try filter(for: query.constraints)
        return try written.filter { stored in
            guard let shown = stored.shown, let base = stored.base, !stored.ref.isLocal else { return true }
            return try Self.knowsEnough(of: shown, for: search, query)
                || filter.matches(searchable(shown)) != filter.matches(searchable(base))
        }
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

    /// The device has only part of the rows that a subquery searches, and of a relation's members.
    private static func knowsEnough(of row: ParseObject, for search: Search, _ query: ParseCore.Query) -> Bool {
        query.constraints.subqueries.isEmpty
            && !row.fields.contains { $0.value.typeName == "Relation" && search.mentions($0.key) }
    }

    /// As on the server, an object that is deleted leaves every relation.
    private func searchable(_ row: ParseObject) throws -> ParseObject {
        var row = row
        row.members = try row.members.mapValues { members in
            .array(try (members.array ?? []).filter { try $0.objectRef.map(tables.hasDeleted) != true })
        }
        return row.searchable
    }

    private func mayRead(_ row: ParseObject, of className: String) throws -> Bool {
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
    private static func sorting(_ rows: [ParseObject], by ordering: Ordering) -> [ParseObject] {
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

/// The roles that the user was last seen to hold, and those that were held before that.
struct KnownRoles {
    let held: [String]
    let lost: [String]
}

extension Tables {
    func knownRoles() throws -> KnownRoles {
        let stored = try state("roles:" + owner)
        let held = stored?["held"]?.array?.compactMap(\.string)
        return KnownRoles(held: held ?? [], lost: stored?["lost"]?.array?.compactMap(\.string) ?? [])
    }

    func setRoles(_ names: Set<String>) throws {
        let old = try knownRoles()
        let lost = Set(old.held + old.lost).subtracting(names)
        try setState(
            "roles:" + owner,
            to: ["held": .array(names.sorted().map(JSON.string)), "lost": .array(lost.sorted().map(JSON.string))])
    }
}
