import ParseAPI
import ParseCore
import Storage

/// The body of one create or update, with the rules that are particular to its class.
///
/// `ObjectSave` does what all classes have in common, and calls this for the rest. `PlainSaveRules` suits a class
/// that has no rules of its own.
package protocol SaveRules: Sendable {
    associatedtype Target: SaveTarget

    var update: Update { get }
    /// What applying `update` counts as in a client's `WorkBudget`.
    var workCost: Int { get }

    /// The same write, with the body that a `beforeSave` webhook has returned.
    ///
    /// - Parameter isUpdate: Whether the webhook was shown an existing row. If so, the write must still go to that row.
    func replacingBody(with body: JSONObject, isUpdate: Bool, for request: ParseRequest) throws -> Self

    /// Locks the values by which `findTarget` searches, so that no other write adds a row with one meanwhile.
    func lock(in tables: any ObjectTables) throws

    /// Sends ahead the queries of `findTarget`, so that they share a round trip.
    func prefetch(in tables: any ObjectTables) throws

    /// Decides which row the write goes to. It must change nothing.
    func findTarget(in context: SaveContext) throws -> Target

    /// The same write, with what only slow work can give it, such as a password's hash. It is called outside any
    /// transaction: before `beforeSave`, and again if that webhook has replaced the body.
    ///
    /// - Parameter original: Reads the row that would be updated. It throws if the caller may not do that.
    func withRemoteAnswers(for request: ParseRequest, original: () async throws -> ParseObject?) async throws -> Self

    /// Sets the fields that are the server's to set.
    ///
    /// - Parameter results: The fields of the reply, from which those that are hidden from the caller are then removed.
    func complete(_ object: inout ParseObject, results: inout JSONObject, at target: Target, in context: SaveContext)
        throws

    /// Throws if the row, as the update has left it, may not be stored.
    func validate(_ object: ParseObject) throws

    /// Stores the row, with any changes to other rows that follow from it.
    func store(_ object: ParseObject, at target: Target, in context: SaveContext) throws

    /// Runs once the row is stored, and returns further fields for the reply.
    func finish(_ object: ParseObject, at target: Target, in context: SaveContext) throws -> JSONObject

    /// The `Location` of a new row.
    func location(of objectId: String, in parseClass: ParseClass, for request: ParseRequest) -> String
}

/// Most classes need none of these steps.
extension SaveRules {
    package func withRemoteAnswers(for request: ParseRequest, original: () async throws -> ParseObject?) async throws
        -> Self
    { self }

    package func complete(
        _ object: inout ParseObject, results: inout JSONObject, at target: Target, in context: SaveContext
    ) throws {}

    package func finish(_ object: ParseObject, at target: Target, in context: SaveContext) throws -> JSONObject { [:] }

    package func location(of objectId: String, in parseClass: ParseClass, for request: ParseRequest) -> String {
        request.location(of: objectId, in: parseClass)
    }
}

/// Where a write goes.
package protocol SaveTarget {
    /// The row to update; nil to create one.
    var row: StoredObject? { get }
    /// Another row that the write deletes. The caller needs the right to update that one too.
    var duplicate: StoredObject? { get }
    /// Whether the reply to an update names the row, as the reply to a create does.
    var revealsObjectId: Bool { get }
}

/// What the steps of one save share, inside its transaction.
package struct SaveContext {
    package let request: ParseRequest
    package let tables: any ObjectTables
    package private(set) var schemaVersion: SchemaStore.Version

    init(_ parseClass: ParseClass, request: ParseRequest, tables: any ObjectTables) throws {
        self.request = request
        self.tables = tables
        schemaVersion = try tables.schemas.currentVersion(of: parseClass)
    }

    package var schema: Schema { schemaVersion.schema }
    package var objects: ObjectStore { tables.objects(schema.parseClass).withCachedSchema(schemaVersion) }

    /// The row that a request's path names. Throws "not found" if it is missing, or its ACL keeps the caller out.
    package func addressedRow(objectId: String) throws -> StoredObject {
        try request.requireOpenClass(for: .update, in: schema)
        let row = try objects.requireForUpdate(objectId: objectId)
        try request.requireAccess(.write, to: row.object, in: schema)
        return row
    }

    /// Whether both the class's permissions and the row's ACL let the caller update it.
    package func mayUpdate(_ row: ParseObject) throws -> Bool {
        try request.callerPasses(in: schema) {
            $0.aclAllows(.write, on: row) && $0.refusal(of: .update, on: row) == nil
        }
    }

    mutating func replaceSchema(with schema: Schema) throws {
        try tables.schemas.save(schema)
        schemaVersion = try tables.schemas.currentVersion(of: schema.parseClass)
    }
}
