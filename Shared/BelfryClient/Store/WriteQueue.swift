import Foundation
internal import ParseCore

/// The queue of writes, and the files that wait with them.
extension Tables {
    func writes(where condition: SQL) throws -> [QueuedWrite] {
        try database.run("SELECT * FROM queued_write WHERE \(sql: condition) ORDER BY key").map(QueuedWrite.init)
    }

    func write(key: Int64) throws -> QueuedWrite? { try writes(where: "key = \(key)").first }

    /// The user's writes, and the device's.
    func visibleWrites() throws -> [QueuedWrite] { try writes(where: "owner IN (\(owner), '')") }

    func waitingWrites(to ref: ObjectRef) throws -> [QueuedWrite] {
        try writes(where: "id = \(ref.id)")
            .filter { $0.owner == owner && $0.target == ref && $0.failure == nil && $0.isOnObject }
    }

    /// The write that will give this local id the server's, whether it is waiting or set aside.
    func creation(of localID: String) throws -> QueuedWrite? {
        try writes(where: "id = \(localID) AND kind IN ('create', 'upload')").first
    }

    func unansweredCreates() throws -> [QueuedWrite] {
        try writes(
            where: """
                owner = \(owner) AND lane = \(Lane.objects(of: owner).rawValue) AND (first_try IS NULL) = 0
                AND failure IS NULL AND kind = 'create'
                """)
    }

    @discardableResult
    func enqueue(_ kind: PendingWrite.Kind, _ target: ObjectRef, body: JSONObject = [:], lane: Lane? = nil) throws
        -> Int64
    {
        // A name that cannot be sent must fail now, and not hold up the queue.
        _ = try configuration.url([target.className, target.id])
        let key = try database.insert(
            """
            INSERT INTO queued_write (owner, lane, kind, class, id, body, queued_at, idempotency_key)
            VALUES (\(owner), \((lane ?? .objects(of: owner)).rawValue), \(kind.rawValue), \(target.className),
            \(target.id), \(JSON.object(body).text), \(now.milliseconds), \(UUID().uuidString))
            """)
        if let write = try write(key: key), write.isOnObject { try refresh(try self.key(for: target), adding: write) }
        return key
    }

    func hasQueued(_ operation: FieldOperation) throws -> Bool {
        try database.exists("SELECT 1 FROM operation WHERE id = \(operation.id)")
    }

    func noteQueued(_ operations: [FieldOperation], in write: Int64) throws {
        for operation in operations {
            try database.run("INSERT OR IGNORE INTO operation VALUES (\(operation.id), \(write), \(now.milliseconds))")
        }
    }

    func storeFiles(_ files: [File]) throws {
        for file in files where try resolve(id: file.name) == file.name {
            guard let content = file.content else { continue }
            _ = try configuration.url([content.name])
            guard (content.type ?? "").utf8.allSatisfy({ (0x20..<0x7F).contains($0) }) else {
                throw BelfryError(.invalidInput, "A file's contentType must be printable ASCII.")
            }
            try database.run(
                """
                INSERT OR IGNORE INTO file
                VALUES (\(file.name), \(content.name), \(content.type), \(value: .blob(content.data)))
                """)
        }
    }

    func hasFile(id: String) throws -> Bool { try database.exists("SELECT 1 FROM file WHERE id = \(id)") }

    func file(id: String) throws -> File.Content? {
        try database.run("SELECT * FROM file WHERE id = \(id)").first.map {
            File.Content(name: try $0.text("name"), type: $0.optionalText("type"), data: try $0.blob("data"))
        }
    }

    /// Takes a write out of the queue, and its result into the stored copy.
    func complete(_ sent: QueuedWrite, reply: JSON) throws {
        // Another process may have sent it too.
        guard let write = try write(key: sent.key), write.idempotencyKey == sent.idempotencyKey else { return }
        try database.run("DELETE FROM queued_write WHERE key = \(write.key)")
        let tables = seen(by: write.owner)
        switch write.kind {
        case .create, .update:
            var row = try write.applied(to: try tables.object(write.target)?.base, resolving: resolve)
            row = row.flatMap { Self.merging(reply, into: $0) }
            let id = write.kind == .create ? reply["objectId"]?.string ?? write.target.id : write.target.id
            try tables.setBase(of: write.target, to: row?.renamed(to: write.target.id))
            if write.kind == .create { try rename(write.target, to: id) }
        case .delete:
            try tables.forget(write.target)
        case .upload:
            try database.run("DELETE FROM file WHERE id = \(write.target.id)")
            try rename(write.target, to: reply["name"]?.string ?? write.target.id)
        case .installation, .event:
            break
        }
    }

    /// Notes that an object is deleted, and unpins it.
    func forget(_ ref: ObjectRef) throws {
        let key = try setBase(of: ref, to: nil)
        for label in try labels(of: key) { try unpin([key], label: label) }
    }

    /// Stops sending a write and those that need it, and takes their changes off the stored copies.
    func setAside(_ write: QueuedWrite, because failure: BelfryError, cause: Int64? = nil) throws {
        var pending = [(write: write, failure: failure, cause: cause)]
        while let (write, failure, cause) = pending.popLast() {
            let text = String(decoding: try JSONEncoder().encode(failure), as: UTF8.self)
            try database.run(
                """
                UPDATE queued_write SET failure = \(text), cause = \(cause), claimant = NULL, first_try = NULL
                WHERE key = \(write.key) AND idempotency_key = \(write.idempotencyKey)
                """)
            try refreshObject(of: write)
            guard write.kind == .create || write.kind == .upload else { continue }
            let id = write.target.id
            for other in try writes(where: "failure IS NULL AND (id = \(id) OR instr(body, \(id)))")
            where other.dependencies.contains(id) {
                pending.append((other, Self.dependencyFailure(failure), write.key))
            }
        }
    }

    static func dependencyFailure(_ cause: BelfryError) -> BelfryError {
        guard cause.kind != .dependencyFailed else { return cause }
        let message = "It needs an object or a file that could not be saved: \(cause.message)"
        return BelfryError(.dependencyFailed, message, code: cause.code)
    }

    /// Queues a write that was set aside once more, with those that were set aside because of it.
    func retry(_ write: QueuedWrite) throws {
        var pending = [write]
        while let write = pending.popLast() {
            try database.run(
                """
                UPDATE queued_write SET failure = NULL, cause = NULL, idempotency_key = \(UUID().uuidString)
                WHERE key = \(write.key)
                """)
            try refreshObject(of: write)
            pending += try writes(where: "cause = \(write.key)")
        }
    }

    func discard(_ write: QueuedWrite) throws {
        try database.run("DELETE FROM queued_write WHERE key = \(write.key)")
        try database.run("DELETE FROM operation WHERE queued_write = \(write.key)")
    }

    private func refreshObject(of write: QueuedWrite) throws {
        if write.isOnObject { try refresh(try seen(by: write.owner).key(for: write.target)) }
    }

    /// A reply has the dates, the results of operators, and what a default or a webhook has changed.
    private static func merging(_ reply: JSON, into row: ParseObject) -> ParseObject? {
        var merged = row.json.object?.merging(reply.object ?? [:]).filter { $0.value != .unset } ?? [:]
        merged["updatedAt"] = reply["updatedAt"] ?? reply["createdAt"]
        return ParseObject(wire: .object(merged))
    }
}
