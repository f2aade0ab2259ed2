import ParseCore

/// Changes to every row of a class. Each runs in many short transactions, so that other writes can run between them.
extension ObjectStorage {
    /// Brings the stored rows and their indexes in line with the schema. After a crash, calling it again finishes that.
    package func finishSchemaChange(of parseClass: ParseClass = .installation) async throws {
        let (changes, hasIndexWork) = try await readObjects { tables in
            (
                try tables.schemas.schema(of: parseClass).pendingChanges,
                try IndexBuilder(parseClass: parseClass, tables: tables).hasWorkLeft
            )
        }
        var cursor: Int64? = changes.isEmpty ? nil : 0
        while let key = cursor {
            try Task.checkCancellation()
            cursor = try await writeObjects { try $0.continueSchemaChange(changes, of: parseClass, after: key) }
        }
        guard hasIndexWork else { return }
        try await writeObjects { try IndexBuilder(parseClass: parseClass, tables: $0).restartAfterOutsideWrites() }
        while try await writeObjects({ try IndexBuilder(parseClass: parseClass, tables: $0).takeStep() }) {
            try Task.checkCancellation()
        }
    }

    /// Deletes every row of the class that exists now.
    package func deleteAllRows(of parseClass: ParseClass) async throws {
        let lastKey = try await readObjects { try $0.objects(parseClass).highestKey() }
        var isDone = false
        while !isDone {
            isDone = try await writeObjects { tables in
                let objects = tables.objects(parseClass)
                    .withCachedSchema(try tables.schemas.currentVersion(of: parseClass))
                let page = try objects.shortPageForUpdate(after: 0).filter { $0.key <= lastKey }
                try objects.table.delete(page)
                return page.isEmpty
            }
        }
    }
}

extension PushStorage {
    /// Deletes every installation that exists now. That is a fresh start, after which any file can be imported again.
    package func deleteAllInstallations() async throws {
        try await write { try $0.importMarks(.installation).removeAll() }
        try await deleteAllRows(of: .installation)
    }
}

extension ObjectTables {
    private static var indexEntriesPerStep: Int { 2000 }

    /// Removes some stale entries of the `FieldIndex` or, once there are none, rewrites one page of rows.
    ///
    /// Returns the key after which to go on, or nil when the change is finished.
    fileprivate func continueSchemaChange(
        _ changes: [String: Schema.PendingChange], of parseClass: ParseClass, after key: Int64
    ) throws -> Int64? {
        let version = try schemas.currentVersion(of: parseClass)
        // If another process has finished the work, the field may already be in use again.
        guard version.schema.pendingChanges == changes else { return nil }
        let store = objects(parseClass).withCachedSchema(version)
        let index = try store.table.fieldIndex
        for (field, change) in changes where change != .buildIndex {
            let removed = try index?.removeEntries(field: field, limit: Self.indexEntriesPerStep)
            if removed == Self.indexEntriesPerStep { return key }
        }
        let page = try store.shortPageForUpdate(after: key)
        var indexChanges: [FieldIndex.Change] = []
        for stored in page {
            var object = stored.object
            object.fields = object.fields.filter { changes[$0.key] != .erase }
            if object.fields.count < stored.object.fields.count { try store.update(stored, to: object) }
            indexChanges.append(FieldIndex.Change(key: stored.key, old: [:], new: object.fields))
        }
        try index?.update(indexChanges, fields: Set(changes.filter { $0.value == .buildIndex }.keys))
        if let last = page.last, try last.key < store.highestKey() { return last.key }
        var schema = version.schema
        schema.pendingChanges = [:]
        try schemas.save(schema)
        return nil
    }
}
