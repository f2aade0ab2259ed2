import ParseCore

/// The rows of one class of app data. All classes share one table, so a new class needs no change to the database.
///
/// Every write to a row passes through here, whether it comes from a route, a purge or an import.
struct ObjectTable: ClassTable {
    let parseClass: ParseClass
    let tables: AppDataTables
    /// Set by `withCachedSchema`, to save reading the schema for each write.
    var cachedIndexes: [OrderedIndex]?

    var connection: any Connection { tables.connection }

    /// Both databases merge this into the query around it, and so use the table's indexes.
    var name: SQL { "(SELECT * FROM object WHERE class = \(parseClass.name)) AS object" }
    /// No index can serve this condition, which leaves the primary key.
    var nameForKeys: SQL { "(SELECT * FROM object WHERE (class = \(parseClass.name)) IS TRUE) AS object" }
    var deletionChangesOtherTables: Bool { true }

    /// Given the plain key, PostgreSQL might walk the primary key, through the rows of all other classes.
    var nameInKeyOrder: SQL {
        guard connection.dialect.hasLocks else { return name }
        return """
            (SELECT id + 0 AS id, object_id, created_at, updated_at, body FROM object
            WHERE class = \(parseClass.name) AND id + 0 > 0) AS object
            """
    }

    /// An objectId is unique only within its class.
    func identifierColumn(for field: String) -> IdentifierColumn? {
        field == "objectId" ? IdentifierColumn(name: "object_id", isUnique: false) : nil
    }

    func withCachedSchema(_ version: SchemaStore.Version) -> ObjectTable {
        var table = self
        table.cachedIndexes = version.indexes.all
        return table
    }

    func insertRow(_ object: ParseObject) throws -> Int64 {
        let indexes = try currentIndexes()
        try tables.accountRowChanged(in: parseClass, from: nil, to: object)
        let body = JSON.object(object.fields)
        let key = try connection.insert(
            """
            INSERT INTO object (class, object_id, created_at, updated_at, body)
            VALUES (\(parseClass.name), \(object.objectId), \(object.createdAt), \(object.updatedAt), \(body))
            """)
        try entries.update([IndexEntryStore.Change(key: key, old: nil, new: object)], in: indexes)
        try tables.rowChanges.record([RowChange(old: nil, new: object)], in: parseClass)
        return key
    }

    func insertRows(_ objects: [ParseObject]) throws -> [Int64] {
        let indexes = try currentIndexes()
        var batch = RowBatch([
            "class": .bytes, "object_id": .bytes, "created_at": .integer, "updated_at": .integer, "body": .bytes,
        ])
        for object in objects {
            try tables.accountRowChanged(in: parseClass, from: nil, to: object)
            batch.append(
                parseClass.name, object.objectId, object.createdAt, object.updatedAt, JSON.object(object.fields))
        }
        let keys = try connection.insertReturningIds(batch, into: "object")
        try entries.update(zip(keys, objects).map { IndexEntryStore.Change(key: $0, old: nil, new: $1) }, in: indexes)
        try tables.rowChanges.record(objects.map { RowChange(old: nil, new: $0) }, in: parseClass)
        return keys
    }

    func updateRow(_ stored: StoredObject, to object: ParseObject) throws {
        let indexes = try currentIndexes()
        try tables.accountRowChanged(in: parseClass, from: stored.object, to: object)
        let body = JSON.object(object.fields)
        // Naming an indexed column makes the database rewrite its index entry even if the value is the same.
        let creation: SQL = stored.object.createdAt == object.createdAt ? "" : ", created_at = \(object.createdAt)"
        try connection.execute(
            "UPDATE object SET body = \(body), updated_at = \(object.updatedAt) \(creation) WHERE id = \(stored.key)")
        try entries.update([IndexEntryStore.Change(key: stored.key, old: stored.object, new: object)], in: indexes)
        try tables.rowChanges.record([RowChange(old: stored.object, new: object)], in: parseClass)
    }

    func delete(_ stored: StoredObject) throws {
        let indexes = try currentIndexes()
        try tables.accountRowChanged(in: parseClass, from: stored.object, to: nil)
        try tables.importMarks(parseClass).noteDeletion(of: [stored.object])
        try tables.relations.removeAll(involving: stored.object.objectId, in: parseClass)
        try connection.execute("DELETE FROM object WHERE id = \(stored.key)")
        try entries.update([IndexEntryStore.Change(key: stored.key, old: stored.object, new: nil)], in: indexes)
        try tables.rowChanges.record([RowChange(old: stored.object, new: nil)], in: parseClass)
    }

    private var entries: IndexEntryStore { IndexEntryStore(connection: connection, workBudget: tables.workBudget) }

    /// A write asks before it changes anything, since in PostgreSQL a change discards the schema that was prefetched.
    private func currentIndexes() throws -> [OrderedIndex] {
        try cachedIndexes ?? tables.schemas.currentVersion(of: parseClass).indexes.all
    }
}
