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
}

extension Tables {
    /// Without a bound, a record that points to the one saved before it would carry all the earlier ones.
    private static let carriedLevels = 3

    /// The object as the device shows it now, with the records that the draft's pointers carry.
    fileprivate func currentSnapshot(of draft: Draft) throws -> Snapshot {
        let ref = try resolve(ref: draft.ref)
        let reader = try LocalReader(self)
        // There is no stored copy of an object that is deleted, or that this save had no need to change.
        let fields = try resolve(.object(draft.fields)).object ?? [:]
        let unstored = ParseObject(
            objectId: ref.id, createdAt: draft.row?.createdAt ?? now, updatedAt: draft.row?.updatedAt ?? now,
            fields: fields)
        var snapshot = try reader.snapshot(of: try reader.row(ref) ?? unstored, className: ref.className)
        snapshot.included = try snapshots(carriedBy: draft, levels: Self.carriedLevels, reader: reader)
        return snapshot
    }

    /// They are shown without the changes that the app has made to them, which the save has not queued.
    private func snapshots(carriedBy draft: Draft, levels: Int, reader: LocalReader) throws -> [ObjectRef: Snapshot] {
        guard levels > 0 else { return [:] }
        var included: [ObjectRef: Snapshot] = [:]
        for child in draft.carried(for: owner) {
            let ref = try resolve(ref: child.ref)
            let asRead = try child.row.flatMap { ParseObject(wire: try resolve($0.json)) }
            guard let row = try reader.row(ref) ?? asRead else { continue }
            var snapshot = try reader.snapshot(of: row, className: ref.className)
            snapshot.included = try snapshots(carriedBy: child, levels: levels - 1, reader: reader)
            included[ref] = snapshot
        }
        return included
    }
}
