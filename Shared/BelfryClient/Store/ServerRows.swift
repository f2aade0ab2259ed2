internal import ParseCore

/// The rows of a reply, with pointers in place of the included ones.
struct ServerRows: Sendable {
    let className: String
    /// The results, in order.
    private(set) var ids: [String] = []
    /// The results and the included rows.
    private(set) var rows: [ObjectRef: ParseObject] = [:]
    /// The targets that an include has left out, since they are hidden or gone.
    private(set) var leftOut: Set<ObjectRef> = []
    /// The store's revision when the request was made.
    let revision: Int64

    /// - Parameter keys: The fields that were asked for; nil for all.
    init(_ results: [JSON], className: String, revision: Int64, keys: [String]? = nil) throws {
        self.className = className
        self.revision = revision
        for result in results { ids.append(try add(result.withoutFileURLs, className: className).id) }
        for id in ids { rows[ObjectRef(className: className, id: id)]?.selectedKeys = keys.map(Set.init) }
    }

    mutating func remove(_ ref: ObjectRef) {
        rows[ref] = nil
        if ref.className == className { ids.removeAll { $0 == ref.id } }
    }

    /// Puts back the pointers that an include has left out of these fields, from a reply that has included nothing.
    mutating func restorePointers(in fields: Set<String>, from plain: ServerRows) {
        for (ref, whole) in plain.rows {
            guard let row = rows[ref], row.updatedAt == whole.updatedAt else { continue }
            leftOut.formUnion(whole.targets(in: fields).subtracting(row.targets(in: fields)))
            for name in fields { rows[ref]?.fields[name] = whole.fields[name] }
        }
    }

    private mutating func add(_ json: JSON, className: String) throws -> ObjectRef {
        guard var row = ParseObject(wire: json) else { throw Server.malformedReply }
        row.fields = try row.fields.mapValues { try flattening($0).withoutFileURLs }
        row.fields[ParseObject.servedACLKey] = row.fields["ACL"]
        let ref = ObjectRef(className: className, id: row.objectId)
        // A row can come twice, once with only the selected fields.
        row.fields = rows[ref]?.fields.merging(row.fields) ?? row.fields
        rows[ref] = row
        return ref
    }

    private mutating func flattening(_ value: JSON) throws -> JSON {
        guard value.typeName == "Object", let className = value["className"]?.string else {
            return try value.mapChildren { try flattening($0) }
        }
        return try add(value, className: className).json
    }
}

extension ParseObject {
    /// What the pointers in these fields point to.
    func targets(in names: Set<String>) -> Set<ObjectRef> {
        Set(names.flatMap { fields[$0]?.references ?? [] }.compactMap(\.objectRef))
    }
}

/// Takes the server's rows into the store.
extension Tables {
    /// Updates the stored copies, and returns the rows without those that the device shows under a local id.
    ///
    /// - Parameter keepsAll: Stores the rows that have no copy yet too. The caller must then pin or cache them.
    func receive(_ reply: ServerRows, keepsAll: Bool = false) throws -> ServerRows {
        var reply = reply
        for twin in try twins(in: reply) { reply.remove(twin) }
        // Storing a pinned row can make places for the rows that it points to, so this takes rounds.
        var remaining = reply.rows
        while true {
            let refs = try remaining.keys.filter { try keepsAll || object($0) != nil }
            if refs.isEmpty { break }
            for ref in refs {
                guard let row = remaining.removeValue(forKey: ref) else { continue }
                try receive(row, as: ref, revision: reply.revision)
            }
        }
        for ref in reply.leftOut { try receiveAbsence(of: ref, revision: reply.revision) }
        return reply
    }

    /// The rows that the device shows under a local id, since the reply to their create has not come.
    func twins(in reply: ServerRows) throws -> [ObjectRef] {
        try unansweredCreates().compactMap { create in
            try reply.rows.filter { try isTwin($0.value, $0.key, of: create) }
                .max { $0.value.createdAt < $1.value.createdAt }?.key
        }
    }

    /// Notes that the server no longer shows an object, unless the device has heard of it since that revision.
    func receiveAbsence(of ref: ObjectRef, revision: Int64) throws {
        guard let stored = try object(ref), stored.revision <= revision else { return }
        try setBase(of: ref, to: nil)
    }

    /// Notes the members that a query on a relation has found.
    ///
    /// - Parameter isWhole: Whether the query had no more results.
    func receiveMembers(_ reply: ServerRows, of constraints: JSON, isWhole: Bool) throws {
        for clause in constraints["$and"]?.array ?? [constraints] {
            guard let ref = clause["$relatedTo"]?["object"]?.objectRef,
                let field = clause["$relatedTo"]?["key"]?.string,
                let stored = try object(ref), stored.revision <= reply.revision, var base = stored.base
            else { continue }
            let known = isWhole && clause == constraints ? [] : base.members[field]?.array ?? []
            let ids = Set(known.compactMap { $0.pointer?.objectId } + reply.ids)
            base.members[field] = .array(ids.sorted().map { JSON(pointerTo: $0, in: reply.className) })
            if base != stored.base { try setBase(of: ref, to: base) }
        }
    }

    private func receive(_ row: ParseObject, as ref: ObjectRef, revision: Int64) throws {
        var row = row
        if let stored = try object(ref) {
            // The row may or may not hold a write that has had no answer, so applying that to it could count twice.
            if try stored.base != nil && hasWaitingWrite(to: ref, where: "first_try IS NOT NULL") { return }
            let isOlder = stored.base.map { row.updatedAt < $0.updatedAt } ?? true
            if stored.revision > revision, isOlder { return }
            if let keys = row.selectedKeys, let base = stored.base {
                row.fields = base.fields.filter { !keys.contains($0.key) }.merging(row.fields)
                row.selectedKeys = base.selectedKeys?.union(keys)
            }
            row.members = stored.base?.members ?? [:]
            row.createdRevision = stored.base?.createdRevision
            if row == stored.base { return }
        }
        try setBase(of: ref, to: row)
    }

    /// Whether the row looks like what a create made, whose reply with the id has not come.
    private func isTwin(_ row: ParseObject, _ ref: ObjectRef, of create: QueuedWrite) throws -> Bool {
        guard ref.className == create.target.className,
            let expected = try create.applied(to: nil, resolving: resolve)?.visibleFields,
            expected.allSatisfy({ row.fields[$0.key] == $0.value || row.selectedKeys?.contains($0.key) == false })
        else { return false }
        return try object(ref)?.base == nil && localID(of: ref) == nil
    }
}
