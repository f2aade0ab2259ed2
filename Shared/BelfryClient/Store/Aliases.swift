internal import ParseCore

/// Turns local ids into the server's. An alias is kept for good, since the app may hold the local id anywhere.
extension Tables {
    func resolve(id: String) throws -> String {
        guard LocalID.isLocal(id) else { return id }
        return try database.run("SELECT id FROM alias WHERE local_id = \(id)").first?.text("id") ?? id
    }

    func resolve(ref: ObjectRef) throws -> ObjectRef {
        ObjectRef(className: ref.className, id: try resolve(id: ref.id))
    }

    /// Resolves pointers, files, and a query's constraints on `objectId`. Other text stays as it is.
    func resolve(_ json: JSON) throws -> JSON {
        if let name = json.fileName { return LocalID.isLocal(name) ? JSON(fileNamed: try resolve(id: name)) : json }
        guard let object = json.object else { return try json.mapChildren(resolve) }
        return .object(
            JSONObject(
                try object.map { ($0.key, try $0.key == "objectId" ? resolveStrings($0.value) : resolve($0.value)) }))
    }

    private func resolveStrings(_ json: JSON) throws -> JSON {
        try json.string.map { .string(try resolve(id: $0)) } ?? json.mapChildren(resolveStrings)
    }

    func localID(of ref: ObjectRef) throws -> String? {
        try database.run("SELECT local_id FROM alias WHERE class = \(ref.className) AND id = \(ref.id)").first?
            .text("local_id")
    }

    /// Gives a new object or file the server's id, in everything that refers to it.
    func rename(_ local: ObjectRef, to id: String) throws {
        let real = ObjectRef(className: local.className, id: id)
        try database.run("INSERT OR REPLACE INTO alias VALUES (\(local.id), \(local.className), \(id))")
        try database.run("UPDATE queued_write SET id = \(id) WHERE id = \(local.id)")
        var renamed = Set<Int64>()
        for stored in try objects("SELECT * FROM object WHERE id = \(local.id)") {
            if let twin = try seen(by: stored.owner).object(real) { try merge(twin.key, into: stored.key) }
            try database.run(
                "UPDATE object SET id = \(id), base = \(stored.base?.renamed(to: id).json.text) WHERE key = \(stored.key)"
            )
            renamed.insert(stored.key)
        }
        let referrers = try database.run(
            """
            SELECT source AS key FROM link WHERE class = \(local.className) AND id = \(local.id)
            UNION SELECT object.key FROM dependency CROSS JOIN queued_write ON queued_write.key = dependency.queued_write
            CROSS JOIN object USING (owner, class, id) WHERE local_id = \(local.id)
            """)
        try database.run("UPDATE OR REPLACE link SET id = \(id) WHERE class = \(local.className) AND id = \(local.id)")
        for key in renamed { try refresh(key) }
        for row in referrers { try refresh(try row.integer("key"), applying: []) }
    }

    /// A read can store a new object under the server's id before the reply to its create has come.
    private func merge(_ twin: Int64, into key: Int64) throws {
        try database.run("UPDATE OR IGNORE pin SET object = \(key) WHERE object = \(twin)")
        try database.run("UPDATE OR IGNORE cached_row SET object = \(key) WHERE object = \(twin)")
        try database.run("UPDATE OR IGNORE link SET source = \(key) WHERE source = \(twin)")
        try database.run("DELETE FROM object WHERE key = \(twin)")
    }
}
