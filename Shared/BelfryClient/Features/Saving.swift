internal import ParseCore

/// Saving and deleting. Every write goes through the one queue, so they reach the server in the order of the calls.
extension Belfry {
    /// Saves the record's changes, and the new objects and files that it points to, and waits for the server.
    ///
    /// If the server refuses, it throws and leaves nothing queued. If the server cannot be reached, it throws
    /// `stillQueued`. The write then stays in the queue, as it does if the task is cancelled.
    ///
    /// - Returns: The record as it is now. Make further changes on that.
    public func save<Fields>(_ record: Record<Fields>) async throws -> Record<Fields> {
        let draft = try record.draft()
        let owner = try sessions.current().owner
        try await sendAndWait(as: owner, for: draft.ref.id) { try $0.save(draft) }
        return try await store.read(as: owner) { try Record($0.currentSnapshot(of: draft)) }
    }

    /// Queues the record's changes, and the new objects and files that it points to. It returns once they are on disk.
    ///
    /// - Parameter label: Also pins the record with this label, in the same transaction.
    /// - Returns: The record as it is now. Make further changes on that.
    public func saveEventually<Fields>(_ record: Record<Fields>, pin label: String? = nil) async throws -> Record<
        Fields
    > {
        let draft = try record.draft()
        return try await store.write(as: try sessions.current().owner) { tables in
            var planner = SavePlanner(tables)
            try planner.save(draft)
            if let label {
                try tables.pin(key: try tables.adopt(draft.row, as: try tables.resolve(ref: draft.ref)), label: label)
            }
            try tables.keepAttachments(of: draft)
            return try Record(tables.currentSnapshot(of: draft))
        }
    }

    /// Deletes the object, and waits for the server. It throws as ``save(_:)`` does.
    public func delete(_ record: Record<some Model>) async throws {
        let draft = try record.draft()
        try await sendAndWait(as: try sessions.current().owner, for: draft.ref.id) { try $0.delete(draft) }
    }

    /// Queues the object's deletion, and returns once that is on disk. No read shows the object from then on.
    public func deleteEventually(_ record: Record<some Model>) async throws {
        let draft = try record.draft()
        try await store.write(as: try sessions.current().owner) { tables in
            var planner = SavePlanner(tables)
            try planner.delete(draft)
        }
    }

    /// The writes of the current user and of the device that are waiting or set aside, oldest first.
    public func pendingWrites() async throws -> [PendingWrite] {
        try await store.read(as: try sessions.current().owner) { tables in
            try tables.visibleWrites().map { PendingWrite($0, localID: try tables.localID(of: $0.target)) }
        }
    }

    /// Waits, through any outage, until the server has answered every write that is waiting now.
    ///
    /// It throws the failure of the first of them that is set aside or discarded, `notLoggedIn` if their user's session
    /// ends, and the store's error if that keeps them from being sent.
    public func waitForPendingWrites() async throws {
        let owner = try sessions.current().owner
        let keys = try await store.read(as: owner) { try $0.visibleWrites().filter { $0.failure == nil }.map(\.key) }
        if let failure = try await send(keys, of: owner, outlastsOutages: true) { throw failure }
    }

    /// Tries the waiting writes at once, without the rest of their back-off. Call it when the network is back.
    public func sendNow() { sender.resume() }

    /// Queues a write that was set aside once more, with those that were set aside because of it.
    ///
    /// It is sent as a new write. So the server may apply one that has expired for a second time.
    public func retry(_ write: PendingWrite) async throws {
        try await store.write(as: try sessions.current().owner) { tables in
            guard let write = try tables.visibleWrite(write.id), write.failure != nil else {
                throw BelfryError(.invalidInput, "Only a write that is set aside can be retried.")
            }
            try tables.retry(write)
        }
        sendNow()
    }

    /// Takes a write out of the queue for good, unless it has left already. Those that need it are set aside.
    ///
    /// If it is still waiting and has been tried, the server may have applied it.
    public func discard(_ write: PendingWrite) async throws {
        try await store.write(as: try sessions.current().owner) { tables in
            if let write = try tables.visibleWrite(write.id) { try tables.discard(write) }
        }
    }

    /// Queues writes, and waits for them. If there is nothing to queue, it waits for the earlier ones on the same object
    /// or file, and throws if one of those is set aside.
    func sendAndWait(as owner: String, for id: String, _ plan: @escaping @Sendable (inout SavePlanner) throws -> Void)
        async throws
    {
        let (own, awaited) = try await store.write(as: owner) { tables in
            var planner = SavePlanner(tables)
            try plan(&planner)
            guard planner.keys.isEmpty else { return (planner.keys, planner.keys) }
            let earlier = try tables.writes(where: "id = \(try tables.resolve(id: id)) AND owner IN (\(owner), '')")
            return ([], earlier.map(\.key))
        }
        guard let failure = try await send(awaited, of: owner, outlastsOutages: false) else { return }
        // The caller learns of the failure and still has the record, so nothing needs to be kept for later.
        try await store.write(as: owner) { tables in
            for write in try own.compactMap(tables.write(key:)) { try tables.discard(write) }
        }
        throw failure
    }

    /// Returns once none of the user's writes is waiting. It throws `stillQueued` if the server cannot be reached.
    func sendWaitingWrites(of owner: String) async throws {
        let keys = try await store.read { try $0.writes(where: "owner = \(owner) AND failure IS NULL").map(\.key) }
        _ = try await send(keys, of: owner, outlastsOutages: false)
    }

    /// Returns the failure of the first of the writes that was set aside or discarded, once none of them is waiting.
    private func send(_ keys: [Int64], of owner: String, outlastsOutages: Bool) async throws -> BelfryError? {
        let before = sender.failures.current
        sendNow()
        for await _ in changes {
            let failures = sender.failures.current
            let (waiting, failure) = try await store.read { try $0.progress(of: keys) }
            guard let waiting else { return failure }
            if !waiting.owner.isEmpty, try sessions.active().owner != owner {
                throw BelfryError(.notLoggedIn, "The session has ended. The write waits for the user's next log-in.")
            }
            guard let error = failures.last(in: waiting.lane, since: before) else { continue }
            guard outlastsOutages else {
                throw BelfryError(
                    .stillQueued, "The write is queued, and will be retried. \(error.message)", code: error.code)
            }
            if error.isFromStore { throw error }
        }
        try Task.checkCancellation()
        throw BelfryError.closed
    }
}

extension Tables {
    /// The object as the device shows it now, with the records that the draft's pointers carried.
    fileprivate func currentSnapshot(of draft: Draft) throws -> Snapshot {
        let ref = try resolve(ref: draft.ref)
        let reader = try LocalReader(self)
        // There is no stored copy of an object that is deleted, or that this save had no need to change.
        let fields = try resolve(.object(draft.fields)).object ?? [:]
        let unstored = ParseObject(
            objectId: ref.id, createdAt: draft.row?.createdAt ?? now, updatedAt: draft.row?.updatedAt ?? now,
            fields: fields)
        var snapshot = try reader.snapshot(of: try reader.row(ref) ?? unstored, className: ref.className)
        for child in draft.attachments.drafts {
            snapshot.included[try resolve(ref: child.ref)] = try currentSnapshot(of: child)
        }
        return snapshot
    }

    /// One of the writes that is still waiting, or else the failure of the first that was not sent.
    fileprivate func progress(of keys: [Int64]) throws -> (waiting: QueuedWrite?, failure: BelfryError?) {
        var first: BelfryError?
        // The last to be queued is usually the last to go, so one look is enough until the end.
        for key in keys.reversed() {
            let write = try write(key: key)
            if let write, write.failure == nil { return (write, nil) }
            first = try write?.failure ?? failure(ofRemoved: key) ?? first
        }
        return (nil, first)
    }

    fileprivate func visibleWrite(_ key: Int64) throws -> QueuedWrite? {
        try writes(where: "key = \(key) AND owner IN (\(owner), '')").first
    }
}
