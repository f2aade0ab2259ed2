import HTTP
import ParseAPI
import ParseCore
import Storage

/// The deletion of one row, of any class.
struct ObjectDeletion: Mutation {
    private let writer: ClassWriter
    private var request: ParseRequest
    /// Nil until `withRemoteAnswers` has read them and has called `beforeDelete`.
    private var triggers: ClassTriggers?

    init(for request: ParseRequest, writer: ClassWriter) {
        self.request = request
        self.writer = writer
    }

    func apply(in tables: any ObjectTables) throws -> MutationResult {
        try writer.prefetch(in: tables)
        let triggers = try self.triggers ?? writer.triggers(in: tables).requiringNone(of: .beforeDelete, .afterDelete)
        let row = try permittedRow(in: tables)
        try tables.objects(writer.parseClass).delete(row)
        return MutationResult(
            Response([:]), afterCommit: triggers.notification(.afterDelete, object: row.object, for: request))
    }

    func withRemoteAnswers() async throws -> any Mutation {
        var deletion = self
        deletion.request = await request.resolvingSession()
        guard writer.triggerClass != nil else { return deletion }
        let found = try await writer.storage.readObjects { [deletion] tables in
            (triggers: try writer.triggers(in: tables), row: try deletion.permittedRow(in: tables))
        }
        try await found.triggers.call(.beforeDelete, object: found.row.object.json, for: deletion.request)
        deletion.triggers = found.triggers
        return deletion
    }

    /// The row to delete. Throws if there is none, or the caller may not delete it.
    private func permittedRow(in tables: any ObjectTables) throws -> StoredObject {
        let schema = try tables.schemas.schema(of: writer.parseClass)
        try request.requireOpenClass(for: .delete, in: schema)
        let row = try tables.objects(writer.parseClass).requireForUpdate(objectId: request.pathParameter)
        try request.requireAccess(.write, to: row.object, in: schema)
        try request.requirePermission(to: .delete, in: schema, on: row.object)
        return row
    }
}
