internal import ParseCore

/// One user's stored copy of an object.
struct StoredObject {
    /// The value of `written` while writes to the object are waiting.
    static let waiting = Int64.max

    let key: Int64
    let owner: String
    let ref: ObjectRef
    /// The server's copy, or the app's for an object that was pinned and never saved. Nil if there is none.
    let base: ParseObject?
    /// `base` with the waiting writes applied, which every read shows. Nil if the object is deleted or unknown.
    let shown: ParseObject?
    /// The store's revision at which `base` last changed.
    let revision: Int64
    /// The revision at which this device last wrote to the object, or 0.
    let written: Int64

    /// Whether it only holds the place of an object that a pinned one points to.
    var isPlaceholder: Bool { revision == 0 && shown == nil && written == 0 }

    init(_ row: SQLRow) throws {
        key = try row.integer("key")
        owner = try row.text("owner")
        ref = ObjectRef(className: try row.text("class"), id: try row.text("id"))
        shown = try row.object("shown")
        base = row.optionalText("base") == row.optionalText("shown") ? shown : try row.object("base")
        revision = try row.integer("revision")
        written = try row.integer("written")
    }
}

/// The stored copies, and the waiting writes that lie over them.
extension Tables {
    func objects(_ query: SQL) throws -> [StoredObject] { try database.run(query).map(StoredObject.init) }

    func object(key: Int64) throws -> StoredObject? { try objects("SELECT * FROM object WHERE key = \(key)").first }

    func object(_ ref: ObjectRef) throws -> StoredObject? {
        try objects("SELECT * FROM object WHERE owner = \(owner) AND class = \(ref.className) AND id = \(ref.id)").first
    }

    /// Whether this device has deleted the object lately.
    func hasDeleted(_ ref: ObjectRef) throws -> Bool {
        try database.exists(
            """
            SELECT 1 FROM object WHERE owner = \(owner) AND class = \(ref.className) AND id = \(ref.id)
            AND shown IS NULL AND (is_deleted OR EXISTS (
                SELECT 1 FROM queued_write WHERE id = object.id AND kind = 'delete' AND +owner = object.owner
                AND +failure IS NULL))
            """)
    }

    /// The object's key, for which a placeholder is made if there is none.
    func key(for ref: ObjectRef) throws -> Int64 {
        try object(ref)?.key
            ?? database.insert("INSERT INTO object (owner, class, id) VALUES (\(owner), \(ref.className), \(ref.id))")
    }

    /// The objects of a class that have waiting writes, or that this device has written since that revision.
    func objects(of className: String, writtenSince revision: Int64) throws -> [StoredObject] {
        try objects(
            """
            SELECT * FROM object INDEXED BY object_by_written
            WHERE owner = \(owner) AND class = \(className) AND written > 0 AND written > \(revision)
            """
        ).sorted { $0.key < $1.key }
    }

    /// - Parameters:
    ///   - base: Nil notes that the object is gone.
    ///   - isShown: Whether `shown` has the fields that the waiting writes make of this base already.
    @discardableResult
    func setBase(of ref: ObjectRef, to base: ParseObject?, isShown: Bool = false) throws -> Int64 {
        let key = try key(for: ref)
        let text = base?.json.withoutFileURLs.text
        try database.run("UPDATE object SET base = \(text), revision = \(try nextRevision()) WHERE key = \(key)")
        try refresh(key, applying: isShown ? [] : nil)
        return key
    }

    /// Stores a row that the app has read earlier, unless there is a stored copy, which every read has kept current.
    @discardableResult
    func adopt(_ row: ParseObject?, as ref: ObjectRef) throws -> Int64 {
        if let stored = try object(ref), !stored.isPlaceholder {
            guard var base = stored.base, let keys = base.selectedKeys, let row, row.selectedKeys == nil else {
                return stored.key
            }
            // The stored copy has only the fields that a query has selected.
            base.fields = row.fields.filter { !keys.contains($0.key) }.merging(base.fields)
            base.selectedKeys = nil
            return try setBase(of: ref, to: base)
        }
        guard let row else { return try key(for: ref) }
        return try setBase(of: ref, to: row.renamed(to: ref.id))
    }

    /// Derives `shown` anew, and with it the index entries and the pins of what the object points to.
    ///
    /// - Parameter missing: The writes that `shown` lacks, if it has all the others. Nil starts from `base`.
    func refresh(_ key: Int64, applying missing: [QueuedWrite]? = nil) throws {
        guard let stored = try object(key: key) else { return }
        let tables = seen(by: stored.owner)
        var shown = missing == nil ? stored.base : stored.shown
        for write in try missing ?? tables.waitingWrites(to: stored.ref) {
            shown = try write.applied(to: shown, resolving: resolve)
        }
        shown = try shown.flatMap { ParseObject(wire: try resolve($0.json)) }.map { row in
            let dated = stored.base ?? row
            return ParseObject(
                objectId: row.objectId, createdAt: dated.createdAt, updatedAt: dated.updatedAt, fields: row.fields)
        }
        try database.run("UPDATE object SET shown = \(shown?.json.text) WHERE key = \(key)")
        if try tables.hasWaitingWrite(to: stored.ref) {
            try database.run(
                "UPDATE object SET written = \(StoredObject.waiting), written_at = NULL WHERE key = \(key)")
        } else if stored.written == StoredObject.waiting {
            try database.run(
                "UPDATE object SET written = \(try nextRevision()), written_at = \(now.milliseconds) WHERE key = \(key)"
            )
        }
        try updateIndexEntries(of: key, className: stored.ref.className, row: shown)
        let pointers = JSON.object(shown?.visibleFields ?? [:]).references.compactMap(\.objectRef)
        try tables.updateLinks(of: key, to: Set(pointers))
    }

    func removeIfUnused(_ key: Int64) throws {
        try database.run(
            """
            DELETE FROM object WHERE key = \(key) AND written = 0 AND NOT (class = '_User' AND id = owner)
            AND NOT EXISTS (SELECT 1 FROM pin WHERE object = \(key))
            AND NOT EXISTS (SELECT 1 FROM cached_row WHERE object = \(key))
            """)
    }
}

extension ParseObject {
    func renamed(to id: String) -> ParseObject {
        ParseObject(objectId: id, createdAt: createdAt, updatedAt: updatedAt, fields: fields)
    }

    /// Does what the server does with the body of a save. An operator that does not fit changes nothing, since the
    /// server will refuse it.
    mutating func apply(_ body: JSONObject, className: String) throws {
        let update = try Update(body, objectId: objectId, in: try ParseClass(name: className), limits: Limits())
        var changed = fields
        guard (try? update.apply(to: &changed)) != nil else { return }
        fields = changed
        for edit in update.edits {
            let name = edit.path.root
            guard case .relation(let change) = edit.operation, let target = change.targetClass else {
                members[name] = nil
                continue
            }
            let known = Set((members[name]?.array ?? []).compactMap { $0.pointer?.objectId })
            let ids = known.union(change.added).subtracting(change.removed)
            members[name] = .array(ids.sorted().map { JSON(pointerTo: $0, in: target) })
            fields[name] = ["__type": "Relation", "className": .string(target)]
        }
    }
}
