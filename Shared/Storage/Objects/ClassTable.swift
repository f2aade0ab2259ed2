import ParseCore

/// How the rows of one class are laid out in the database.
///
/// Every such table has the columns of `StoredObject.columns`. The defaults suit one that has nothing more.
protocol ClassTable {
    var connection: any Connection { get }
    var name: SQL { get }
    /// Takes the place of `name` in a query for the rows with given keys.
    var nameForKeys: SQL { get }
    /// Takes the place of `name` in a query that goes through the rows in the order of their keys.
    var nameInKeyOrder: SQL { get }
    /// Nil if the class has no index of equal values.
    var fieldIndex: FieldIndex? { get }
    /// Whether `addingComputedFields` does anything, and so may use the connection.
    var hasComputedFields: Bool { get }
    /// Whether `delete` does more than `deleteRow`, and so needs the row to have been read.
    var deletionChangesOtherTables: Bool { get }

    /// The indexed column that holds a copy of `field`, if there is one.
    func identifierColumn(for field: String) -> IdentifierColumn?

    /// The rows as readers see them, with the fields that are worked out from other tables.
    func addingComputedFields(to rows: [StoredObject]) throws -> [StoredObject]

    /// This table, relying on a schema that has been read already.
    func withCachedSchema(_ version: SchemaStore.Version) -> Self

    /// Returns the new row's key.
    func insertRow(_ object: ParseObject) throws -> Int64
    /// Returns the new rows' keys, in their order.
    func insertRows(_ objects: [ParseObject]) throws -> [Int64]
    func updateRow(_ stored: StoredObject, to object: ParseObject) throws
    func delete(_ stored: StoredObject) throws
    func delete(_ rows: [StoredObject]) throws
}

/// An indexed column that holds a copy of a field which tells rows apart.
struct IdentifierColumn {
    static let objectId = IdentifierColumn(name: "object_id", isUnique: true)

    let name: SQL
    let isUnique: Bool
}

extension ClassTable {
    var nameForKeys: SQL { name }
    var nameInKeyOrder: SQL { name }
    var fieldIndex: FieldIndex? { nil }
    var hasComputedFields: Bool { false }
    var deletionChangesOtherTables: Bool { false }

    func identifierColumn(for field: String) -> IdentifierColumn? { field == "objectId" ? .objectId : nil }

    func addingComputedFields(to rows: [StoredObject]) throws -> [StoredObject] { rows }

    func withCachedSchema(_ version: SchemaStore.Version) -> Self { self }

    func insertRows(_ objects: [ParseObject]) throws -> [Int64] { try objects.map(insertRow) }

    func insertRow(_ object: ParseObject) throws -> Int64 {
        try connection.insert(
            """
            INSERT INTO \(name) (object_id, created_at, updated_at, body)
            VALUES (\(object.objectId), \(object.createdAt), \(object.updatedAt), \(JSON.object(object.fields)))
            """)
    }

    func updateRow(_ stored: StoredObject, to object: ParseObject) throws {
        let body = JSON.object(object.fields)
        try connection.execute(
            "UPDATE \(name) SET body = \(body), updated_at = \(object.updatedAt) WHERE id = \(stored.key)")
    }

    func delete(_ stored: StoredObject) throws { try deleteRow(key: stored.key) }

    func delete(_ rows: [StoredObject]) throws { for stored in rows { try delete(stored) } }

    func deleteRow(key: Int64) throws { try connection.execute("DELETE FROM \(name) WHERE id = \(key)") }
}
