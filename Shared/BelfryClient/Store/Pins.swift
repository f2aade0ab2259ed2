internal import ParseCore

/// A label holds the objects that were pinned with it, which are its roots, and all that they point to.
extension Tables {
    /// Stores what the record carries, and pins it.
    func pin(_ draft: Draft, label: String) throws {
        try draft.checkReader(is: owner)
        try pin(key: try keep(draft, isRoot: true), label: label)
        try keepAttachments(of: draft)
    }

    func pin(key: Int64, label: String) throws {
        try hold(key, label: label)
        let last = try database.run("SELECT max(position) AS last FROM pin WHERE owner = \(owner) AND label = \(label)")
        let position = (last.first?.optionalInteger("last") ?? 0) + 1
        try database.run(
            "UPDATE pin SET position = \(position) WHERE object = \(key) AND label = \(label) AND position IS NULL")
    }

    /// Stores the records that a pinned one carries, where their places are held.
    func keepAttachments(of draft: Draft) throws {
        try storeFiles(draft.attachments.files)
        for child in draft.carried(for: owner) where try object(try resolve(ref: child.ref)) != nil {
            _ = try keep(child, isRoot: false)
            try keepAttachments(of: child)
        }
    }

    func unpin(_ keys: [Int64], label: String) throws {
        for key in keys {
            try database.run("UPDATE pin SET position = NULL WHERE object = \(key) AND label = \(label)")
        }
        try release(keys, label: label)
    }

    func roots(of label: String) throws -> [StoredObject] {
        try objects(
            """
            SELECT object.* FROM pin CROSS JOIN object ON object.key = pin.object
            WHERE pin.owner = \(owner) AND label = \(label) AND position IS NOT NULL ORDER BY position
            """)
    }

    func labels(of key: Int64) throws -> [String] {
        try database.run("SELECT label FROM pin WHERE object = \(key)").map { try $0.text("label") }
    }

    /// Runs `pinAnew`, and lets go of the label's earlier roots. What is in both stays stored throughout.
    func replacePins(label: String, _ pinAnew: () throws -> Void) throws {
        let old = try database.run("SELECT object FROM pin WHERE owner = \(owner) AND label = \(label)")
        try database.run("UPDATE pin SET position = NULL WHERE owner = \(owner) AND label = \(label)")
        try pinAnew()
        try release(try old.map { try $0.integer("object") }, label: label)
    }

    /// Notes what an object points to now, and moves its labels from its old targets to the new.
    func updateLinks(of key: Int64, to targets: Set<ObjectRef>) throws {
        let old = Set(try links(of: key))
        guard old != targets else { return }
        let added = targets.subtracting(old)
        let removed = old.subtracting(targets)
        for ref in added { try database.run("INSERT INTO link VALUES (\(key), \(ref.className), \(ref.id))") }
        for ref in removed {
            try database.run("DELETE FROM link WHERE source = \(key) AND class = \(ref.className) AND id = \(ref.id)")
        }
        for label in try labels(of: key) {
            for ref in added { try hold(try self.key(for: ref), label: label) }
            try release(try removed.compactMap { try object($0)?.key }, label: label)
        }
    }

    private func keep(_ draft: Draft, isRoot: Bool) throws -> Int64 {
        let ref = try resolve(ref: draft.ref)
        _ = try Search.parseClass(named: ref.className)
        let stored = try object(ref)
        let isUnsaved = try ref.isLocal && creation(of: ref.id) == nil
        guard !isRoot || isUnsaved || draft.row == nil || (draft.changes.isEmpty && draft.operations.isEmpty) else {
            throw BelfryError(
                .invalidInput, "\(ref.className) \(ref.id) has changes, which a pin would not keep. Save it first.")
        }
        if !isUnsaved, let row = draft.row { return try adopt(row, as: ref) }
        if let stored, !stored.isPlaceholder, !(isUnsaved && isRoot) { return stored.key }
        // The pinned fields have the operators' results, and may be what creates the object.
        if isUnsaved { try noteQueued(draft.operations, in: 0) }
        var row = ParseObject(objectId: ref.id, createdAt: stored?.base?.createdAt ?? now, updatedAt: .now, fields: [:])
        row.members = stored?.base?.members ?? [:]
        try row.apply(draft.fields, className: ref.className)
        return try setBase(of: ref, to: row)
    }

    private func links(of key: Int64) throws -> [ObjectRef] {
        try database.run("SELECT class, id FROM link WHERE source = \(key)")
            .map { ObjectRef(className: try $0.text("class"), id: try $0.text("id")) }
    }

    private func hold(_ key: Int64, label: String) throws {
        var pending = [key]
        while let key = pending.popLast() {
            if try database.exists("SELECT 1 FROM pin WHERE object = \(key) AND label = \(label)") { continue }
            try database.run("INSERT INTO pin VALUES (\(key), \(label), \(owner), NULL)")
            pending += try links(of: key).map { try self.key(for: $0) }
        }
    }

    /// Lets go of those of the objects, and of what they lead to, that no root of the label leads to any more.
    ///
    /// Counting references would keep a cycle for ever. So all are let go, and those that are still pointed to from
    /// the rest are taken back. The cost depends on what they lead to, and not on the size of the label.
    private func release(_ keys: [Int64], label: String) throws {
        var released: [Int64] = []
        var pending = keys
        while let key = pending.popLast() {
            let unrooted: SQL = "FROM pin WHERE object = \(key) AND label = \(label) AND position IS NULL"
            guard try database.exists("SELECT 1 \(sql: unrooted)") else { continue }
            try database.run("DELETE \(sql: unrooted)")
            released.append(key)
            pending += try links(of: key).compactMap { try object($0)?.key }
        }
        for key in released {
            let isPointedTo = try database.exists(
                """
                SELECT 1 FROM object CROSS JOIN link USING (class, id) CROSS JOIN pin ON pin.object = link.source
                WHERE object.key = \(key) AND pin.label = \(label) AND pin.owner = \(owner)
                """)
            if isPointedTo { try hold(key, label: label) }
        }
        for key in released { try removeIfUnused(key) }
    }
}
