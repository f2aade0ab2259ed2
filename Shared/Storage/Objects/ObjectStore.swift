import ParseCore

/// Reads and writes the rows of one class, inside a transaction. It checks no permissions and no types.
package struct ObjectStore {
    private static let shortPageBytes = 512 << 10
    private static let shortPageRows = 500

    let parseClass: ParseClass
    let schemas: SchemaStore
    private let tableIfHeld: (any ClassTable)?
    let workBudget: WorkBudget?

    /// - Parameter table: Nil if the database does not hold the class.
    init(_ parseClass: ParseClass, table: (any ClassTable)?, schemas: SchemaStore, workBudget: WorkBudget?) {
        self.parseClass = parseClass
        self.tableIfHeld = table
        self.schemas = schemas
        self.workBudget = workBudget
    }

    var connection: any Connection { schemas.connection }

    var table: any ClassTable {
        get throws {
            guard let tableIfHeld else { throw StorageError(.failed, "The database has no class \(parseClass.name).") }
            return tableIfHeld
        }
    }

    /// This store, relying on a schema that has been read already. It must not be used after the schema has changed.
    package func withCachedSchema(_ version: SchemaStore.Version) -> ObjectStore {
        ObjectStore(parseClass, table: tableIfHeld?.withCachedSchema(version), schemas: schemas, workBudget: workBudget)
    }

    package func find(objectId: String) throws -> StoredObject? {
        try select("object_id = \(objectId)", from: table.name).first
    }

    /// Those of the rows that exist, in any order.
    package func find(objectIds: [String]) throws -> [StoredObject] {
        let table = try table
        func query(_ condition: SQL) -> SQL { "SELECT \(StoredObject.columns) FROM \(table.name) WHERE \(condition)" }
        func decode(_ row: any Row) throws -> StoredObject { try StoredObject(row: row, workBudget: workBudget) }
        guard connection.dialect.hasArrays else {
            let rows = try connection.rows(where: "object_id", isAnyOf: objectIds, type: .bytes, query, decode: decode)
            return try table.addingComputedFields(to: rows)
        }
        // Planned while the table was small, `= ANY` would read all rows of the class and test each.
        var batch = RowBatch(["wanted": .bytes])
        for objectId in Set(objectIds.map(\.sqlValue)) { batch.append(objectId) }
        let rows = try connection.rows(forEach: batch, { query("object_id = \($0["wanted"]) LIMIT 1") }, decode: decode)
        return try table.addingComputedFields(to: rows.flatMap(\.self))
    }

    /// The row without its computed fields, which must not be written back. A write locks it.
    package func findForUpdate(objectId: String) throws -> StoredObject? {
        try selectForUpdate("object_id = \(objectId)", from: table.name)
    }

    /// Like `findForUpdate`, but throws Parse's "object not found" if there is no such row.
    package func requireForUpdate(objectId: String) throws -> StoredObject {
        guard let stored = try findForUpdate(objectId: objectId) else { throw ParseError.notFound }
        return stored
    }

    /// Those of the rows that still exist, in the order of their keys.
    package func find(keys: [Int64]) throws -> [StoredObject] {
        keys.isEmpty ? [] : try select("id IN \(list: keys) ORDER BY id", from: table.nameForKeys)
    }

    /// The keys of those of the rows that pass `test`, which must not use the database.
    ///
    /// Where it can, it holds only one row at a time, since a page of large rows can take gigabytes once it is parsed.
    func keys(among keys: [Int64], passing test: (StoredObject) throws -> Bool) throws -> [Int64] {
        let table = try table
        if table.hasComputedFields || keys.isEmpty { return try find(keys: keys).filter(test).map(\.key) }
        let sql: SQL = "SELECT \(StoredObject.columns) FROM \(table.nameForKeys) WHERE id IN \(list: keys) ORDER BY id"
        let tested = try connection.rows(sql) { row -> Int64? in
            let stored = try StoredObject(row: row)
            return try test(stored) ? stored.key : nil
        }
        return tested.compactMap { $0 }
    }

    package func page(after key: Int64, limit: Int) throws -> [StoredObject] {
        try select("id > \(key) ORDER BY id LIMIT \(limit)", from: table.nameInKeyOrder)
    }

    /// Like `page`, but it locks the rows and leaves out their computed fields.
    package func pageForUpdate(after key: Int64, limit: Int) throws -> [StoredObject] {
        try selectAsStored("id > \(key) ORDER BY id LIMIT \(limit) \(connection.forUpdate)", from: table.nameInKeyOrder)
    }

    /// A page that one short transaction can rewrite, however large the rows are. It is empty only at the end.
    func shortPageForUpdate(after key: Int64) throws -> [StoredObject] {
        let sql: SQL = "SELECT length(body) FROM \(try table.nameInKeyOrder) WHERE id > \(key) ORDER BY id"
        var room = Self.shortPageBytes
        let fitting = try connection.integers("\(sql) LIMIT \(Self.shortPageRows)").prefix { size in
            defer { room -= Int(size) }
            return room > 0
        }
        return try pageForUpdate(after: key, limit: fitting.count)
    }

    /// It is 0 if the class has no rows.
    package func highestKey() throws -> Int64 {
        try connection.integer("SELECT id FROM \(table.nameInKeyOrder) ORDER BY id DESC LIMIT 1") ?? 0
    }

    package func key(objectId: String) throws -> Int64? {
        try connection.integer("SELECT id FROM \(table.name) WHERE object_id = \(objectId)")
    }

    /// Throws Parse's "object not found" if there is no such row.
    package func requireKey(objectId: String) throws -> Int64 {
        guard let key = try key(objectId: objectId) else { throw ParseError.notFound }
        return key
    }

    /// The key of the first row that was created at `time` or later.
    package func firstKey(createdFrom time: Timestamp) throws -> Int64? {
        try connection.integer(
            "SELECT id FROM \(table.name) WHERE created_at >= \(time) ORDER BY created_at, id LIMIT 1")
    }

    package func count() throws -> Int { Int(try connection.integer("SELECT count(*) FROM \(table.name)") ?? 0) }

    /// Returns the new row's key.
    @discardableResult
    package func insert(_ object: ParseObject) throws -> Int64 { try table.insertRow(object) }

    /// Stores many rows in few statements, and returns their keys in the same order.
    @discardableResult
    package func insert(_ objects: [ParseObject]) throws -> [Int64] { try table.insertRows(objects) }

    /// - Parameter stored: The row as `requireForUpdate` gave it.
    package func update(_ stored: StoredObject, to object: ParseObject) throws {
        try table.updateRow(stored, to: object)
    }

    /// Changes the stored fields of a row, if it exists.
    package func edit(key: Int64, at time: Timestamp, _ change: (inout JSONObject) throws -> Void) throws {
        guard let stored = try selectForUpdate("id = \(key)", from: table.nameForKeys) else { return }
        var object = stored.object
        try change(&object.fields)
        object.updatedAt = time
        try update(stored, to: object)
    }

    package func delete(_ stored: StoredObject) throws { try table.delete(stored) }

    /// Deletes a row, if it exists.
    package func delete(key: Int64) throws {
        let table = try table
        guard table.deletionChangesOtherTables else { return try table.deleteRow(key: key) }
        if let stored = try selectForUpdate("id = \(key)", from: table.nameForKeys) { try delete(stored) }
    }

    private func select(_ condition: SQL, from source: SQL) throws -> [StoredObject] {
        try table.addingComputedFields(to: try selectAsStored(condition, from: source))
    }

    private func selectForUpdate(_ condition: SQL, from source: SQL) throws -> StoredObject? {
        try selectAsStored("\(condition) \(connection.forUpdate)", from: source).first
    }

    func selectAsStored(_ condition: SQL, from source: SQL) throws -> [StoredObject] {
        try connection.rows("SELECT \(StoredObject.columns) FROM \(source) WHERE \(condition)") {
            try StoredObject(row: $0, workBudget: workBudget)
        }
    }
}
