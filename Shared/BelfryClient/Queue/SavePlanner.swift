internal import ParseCore

/// Turns a save into queued writes, each after those of the new objects and files that it needs.
struct SavePlanner {
    private let tables: Tables
    /// The keys of the writes that it has queued.
    private(set) var keys: [Int64] = []
    private var carried: [String: Draft] = [:]
    /// The new objects whose creates wait for what they point to.
    private var unfinished: Set<String> = []
    /// The fields that close a cycle of new objects. They are set once all of those exist.
    private var postponed: [(ref: ObjectRef, body: JSONObject)] = []

    init(_ tables: Tables) { self.tables = tables }

    mutating func save(_ draft: Draft) throws {
        try draft.checkReader(is: tables.owner)
        try collect(draft)
        let ref = try tables.resolve(ref: draft.ref)
        if ref.isLocal, try tables.creation(of: ref.id) == nil {
            try create(ref, fields: draft.fields, operations: draft.operations)
        } else {
            try update(ref, with: draft)
        }
        for (ref, body) in postponed { try enqueue(.update, ref, body: body) }
    }

    mutating func delete(_ draft: Draft) throws {
        try draft.checkReader(is: tables.owner)
        let ref = try tables.resolve(ref: draft.ref)
        guard try !ref.isLocal || tables.creation(of: ref.id) != nil else { return try tables.forget(ref) }
        if let earlier = try tables.waitingWrites(to: ref, where: "kind = 'delete'", limit: 1).first {
            return keys.append(earlier.key)
        }
        try tables.adopt(draft.row, as: ref)
        try enqueue(.delete, ref, body: [:])
    }

    mutating func upload(_ file: File) throws {
        try tables.storeFiles([file])
        try require(JSON(fileNamed: file.name))
    }

    private mutating func collect(_ draft: Draft) throws {
        try tables.storeFiles(draft.attachments.files)
        let children = draft.carried(for: tables.owner)
        for child in children where carried[child.ref.id] == nil { carried[child.ref.id] = child }
        for child in children { try collect(child) }
    }

    /// - Parameter operations: Those whose results the fields have.
    private mutating func create(_ ref: ObjectRef, fields: JSONObject, operations: [FieldOperation] = []) throws {
        guard ref.className != ParseClass.user.name else {
            throw BelfryError(.invalidInput, "A new user cannot be saved. Use signUp.")
        }
        unfinished.insert(ref.id)
        var body = fields
        // An object that was pinned before it was saved has the members of its relations in the store.
        for (name, members) in try tables.object(ref)?.base?.members ?? [:] where members != [] {
            let earlier: JSON = ["__op": "AddRelation", "objects": members]
            body[name] = ["__op": "Batch", "ops": .array([earlier] + (body[name]?["ops"]?.array ?? []))]
        }
        for (name, value) in body {
            try require(value)
            guard !unfinished.isDisjoint(with: value.localIDs) else { continue }
            postponed.append((ref, [name: value]))
            body[name] = nil
        }
        try tables.noteQueued(operations, in: try enqueue(.create, ref, body: body))
        unfinished.remove(ref.id)
    }

    private mutating func update(_ ref: ObjectRef, with draft: Draft) throws {
        // A body has one change for each field, so a further operator on a field takes a further write.
        var writes = [(body: draft.changes, operations: [FieldOperation]())]
        for operation in draft.operations where try !tables.hasQueued(operation) {
            if writes[writes.count - 1].body[operation.field] != nil { writes.append(([:], [])) }
            writes[writes.count - 1].body[operation.field] = operation.json
            writes[writes.count - 1].operations.append(operation)
        }
        for (body, operations) in writes where !body.isEmpty {
            try require(.object(body))
            try tables.adopt(draft.row, as: ref)
            try tables.noteQueued(operations, in: try enqueue(.update, ref, body: body))
        }
    }

    /// Queues the new objects and files in a value, unless they are queued or saved already.
    private mutating func require(_ value: JSON) throws {
        for reference in try tables.resolve(value).references {
            guard let id = reference.localID, !unfinished.contains(id) else { continue }
            if let creation = try tables.creation(of: id) {
                guard creation.owner == tables.owner || creation.owner.isEmpty else {
                    throw BelfryError(.invalidInput, "\(id) belongs to another user, and has not been saved yet.")
                }
            } else if let draft = carried[id], try isNewerThanPin(draft) {
                try create(draft.ref, fields: draft.fields, operations: draft.operations)
            } else if let ref = reference.objectRef, let pinned = try tables.object(ref)?.base {
                try create(ref, fields: pinned.visibleFields)
            } else if try tables.hasFile(id: id) {
                keys.append(try tables.enqueue(.upload, ObjectRef(className: "@File", id: id)))
            } else {
                throw BelfryError(.invalidInput, "\(id) is the local id of something that was never saved or pinned.")
            }
        }
    }

    /// A pointer carries its record as it was, and the app may have changed and pinned that since.
    private func isNewerThanPin(_ draft: Draft) throws -> Bool {
        guard let pinned = try tables.object(draft.ref)?.base else { return true }
        return draft.changedAt.map { $0 > pinned.updatedAt } ?? false
    }

    @discardableResult
    private mutating func enqueue(_ kind: PendingWrite.Kind, _ ref: ObjectRef, body: JSONObject) throws -> Int64 {
        let parseClass = try Search.parseClass(named: ref.className)
        guard parseClass != .user || (body["password"] == nil && body["authData"] == nil) else {
            throw BelfryError(.invalidInput, "Credentials are never queued on disk. Use changePassword or link.")
        }
        guard body["ACL"]?.object?.keys.contains(where: LocalID.isLocal) != true else {
            throw BelfryError(.invalidInput, "The ACL names a user by a local id. Use the record that signUp returns.")
        }
        if kind != .create { try require(ref.json) }
        _ = try Update(body, objectId: kind == .create ? nil : ref.id, in: parseClass, limits: Limits())
        // The server's answer to a body that it cannot read has no code, and so would be retried for ever.
        let bytes = JSON.object(body).bytes
        guard bytes.count <= Limits().bodyBytes else {
            throw ParseError.pastLimit("The size of the save", Limits().bodyBytes, "bodyBytes")
        }
        _ = try Limits().json(from: bytes, subject: "The save")
        let key = try tables.enqueue(kind, ref, body: body)
        keys.append(key)
        return key
    }
}
