import Foundation
internal import ParseCore

/// The queue of writes, and the files that wait with them.
extension Tables {
    func writes(where condition: SQL, limit: Int64 = .max) throws -> [QueuedWrite] {
        try database.run("SELECT * FROM queued_write WHERE \(sql: condition) ORDER BY key LIMIT \(limit)").map(
            QueuedWrite.init)
    }

    func write(key: Int64) throws -> QueuedWrite? { try writes(where: "key = \(key)").first }

    /// The user's writes, and the device's.
    func visibleWrites() throws -> [QueuedWrite] { try writes(where: "owner IN (\(owner), '')") }

    func waitingWrites(to ref: ObjectRef, where condition: SQL = "1", limit: Int64 = .max) throws -> [QueuedWrite] {
        // The plus keeps SQLite from choosing the index of the whole lane.
        try writes(
            where: """
                id = \(ref.id) AND class = \(ref.className) AND +owner = \(owner) AND failure IS NULL
                AND \(sql: condition)
                """, limit: limit)
    }

    func hasWaitingWrite(to ref: ObjectRef, where condition: SQL = "1") throws -> Bool {
        try !waitingWrites(to: ref, where: condition, limit: 1).isEmpty
    }

    /// The write that will give this local id the server's, whether it is waiting or set aside.
    func creation(of localID: String) throws -> QueuedWrite? {
        try writes(where: "id = \(localID) AND kind IN ('create', 'upload')", limit: 1).first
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
        for id in Set(JSON.object(body).localIDs) { try database.run("INSERT INTO dependency VALUES (\(id), \(key))") }
        if let write = try write(key: key), write.isOnObject {
            try refresh(try self.key(for: target), applying: [write])
        }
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
            guard !content.data.isEmpty else { throw BelfryError(.invalidInput, "A file cannot be empty.") }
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
            let predicted = try write.applied(to: try tables.object(write.target)?.base, resolving: resolve)
            var row = predicted.flatMap { Self.merging(reply, into: $0) }?.renamed(to: write.target.id)
            // Applying all later writes again after each one would make a long queue take quadratic time.
            let isShown =
                try row?.fields == predicted?.fields
                && tables.waitingWrites(to: write.target, limit: 1).first.map { $0.key > write.key } == true
            if write.kind == .create { row?.createdRevision = try nextRevision() }
            try tables.setBase(of: write.target, to: row, isShown: isShown)
            if write.kind == .create { try rename(write.target, to: reply["objectId"]?.string ?? write.target.id) }
        case .delete:
            try tables.forget(write.target)
        case .upload:
            try database.run("DELETE FROM file WHERE id = \(write.target.id)")
            try rename(write.target, to: reply["name"]?.string ?? write.target.id)
        case .installation:
            try removeRefusedInstallationSaves(before: write.key)
        case .event:
            break
        }
    }

    /// Notes that an object is deleted, and unpins it.
    func forget(_ ref: ObjectRef) throws {
        let key = try setBase(of: ref, to: nil)
        try database.run("UPDATE object SET is_deleted = 1 WHERE key = \(key)")
        for label in try labels(of: key) { try unpin([key], label: label) }
    }

    /// Stops sending a write and those that need it, and takes their changes off the stored copies.
    func setAside(_ write: QueuedWrite, because failure: BelfryError, cause: Int64? = nil) throws {
        var pending = [(write: write, failure: failure, cause: cause)]
        while let (write, failure, cause) = pending.popLast() {
            try database.run(
                """
                UPDATE queued_write SET failure = \(error: failure), cause = \(cause), claimant = NULL, first_try = NULL,
                last_error = NULL
                WHERE key = \(write.key) AND idempotency_key = \(write.idempotencyKey)
                """)
            try refreshObject(of: write)
            if write.kind == .installation { try noteRefusedInstallation() }
            guard write.kind == .create || write.kind == .upload else { continue }
            let id = write.target.id
            let needsIt: SQL = "id = \(id) OR key IN (SELECT queued_write FROM dependency WHERE local_id = \(id))"
            for other in try writes(where: needsIt) where other.failure == nil && other.dependencies.contains(id) {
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

    /// Gives up on a write. Those that need it are set aside.
    func discard(_ write: QueuedWrite) throws {
        if write.failure == nil { try setAside(write, because: .discarded) }
        try remove(write)
    }

    /// Why a write that is no longer in the queue was not sent; nil if it was.
    func failure(ofRemoved key: Int64) throws -> BelfryError? {
        try database.run("SELECT failure FROM discarded_write WHERE key = \(key)").first?.error("failure")
    }

    func remove(_ write: QueuedWrite) throws {
        try database.run(
            "INSERT INTO discarded_write VALUES (\(write.key), \(error: write.failure ?? .discarded), \(now.milliseconds))"
        )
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
