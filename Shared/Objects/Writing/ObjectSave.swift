import HTTP
import ParseAPI
import ParseCore
import Storage

/// A create or an update of one row, of any class. Everything that it changes commits together, or not at all.
///
/// `apply` lists the steps. `withRemoteAnswers` runs only if those need a webhook, or need to know who is calling.
struct ObjectSave<Write: SaveRules>: Mutation {
    /// A row with the update applied.
    private struct UpdatedRow {
        var object: ParseObject
        /// What the server has worked out, and so tells the caller: operators' results, defaults and a webhook's edits.
        var results: JSONObject
    }

    private let writer: ClassWriter
    private var request: ParseRequest
    private var write: Write
    /// Nil until `withRemoteAnswers` has read them and has called `beforeSave`.
    private var triggers: ClassTriggers?
    /// The row that `beforeSave` was shown; nil for a new one.
    private var objectIdShownToHook: String?
    /// The fields that `beforeSave` has set otherwise than the request did.
    private var hookEdits = JSONObject()

    init(_ write: Write, for request: ParseRequest, writer: ClassWriter) {
        self.write = write
        self.request = request
        self.writer = writer
    }

    func apply(in tables: any ObjectTables) throws -> MutationResult {
        try write.lock(in: tables)
        try writer.prefetch(in: tables)
        try write.prefetch(in: tables)
        let triggers = try self.triggers ?? writer.triggers(in: tables).requiringNone(of: .beforeSave, .afterSave)
        try tables.workBudget?.spend(write.workCost)
        var context = try SaveContext(writer.parseClass, request: request, tables: tables)

        let target = try write.findTarget(in: context)
        let original = target.row?.object
        try checkAccess(to: target, in: context.schema)
        try tables.requireDiskSpace(for: request)
        try addNewColumns(in: &context)

        var updated = try applyUpdate(to: original, in: context)
        try write.complete(&updated.object, results: &updated.results, at: target, in: context)
        try write.validate(updated.object)
        try checkSize(of: updated.object)
        let results = try readableResults(of: updated, original: original, in: context.schema)
        try write.store(updated.object, at: target, in: context)
        try changeRelations(of: updated.object, in: context)
        let extras = try write.finish(updated.object, at: target, in: context)

        // The webhook has answered for one row, or for a new one, and the target may have changed during the call.
        if triggers.has(.beforeSave), original?.objectId != objectIdShownToHook { throw NeedsRemoteAnswer() }
        return MutationResult(
            reply(for: updated.object, results: results.merging(extras), target: target),
            afterCommit: triggers.notification(.afterSave, object: updated.object, original: original, for: request))
    }

    func withRemoteAnswers() async throws -> any Mutation {
        var save = self
        let triggers = try await writer.storage.readObjects(writer.triggers(in:))
        save.triggers = triggers
        save.request = await request.resolvingSession()
        try await save.getAnswersForRules()
        if triggers.has(.beforeSave) { try await save.callBeforeSave(of: triggers) }
        return save
    }

    private mutating func getAnswersForRules() async throws {
        write = try await write.withRemoteAnswers(for: request) { [self] in
            try await writer.storage.read(for: request, permittedRow(in:))
        }
    }

    /// Shows the write to the webhook, which can refuse it or change it.
    private mutating func callBeforeSave(of triggers: ClassTriggers) async throws {
        // A webhook that is not told of the user might decide wrongly.
        try request.requireKnownCaller()
        let original = try await writer.storage.read(for: request, permittedRow(in:))
        objectIdShownToHook = original?.objectId
        guard let body = try await triggers.bodyFromBeforeSave(for: request, original: original) else { return }
        write = try write.replacingBody(with: body, isUpdate: original != nil, for: request)
        hookEdits = body.filter { request.body[$0.key] != $0.value }
        try await getAnswersForRules()
    }

    /// The row that the save would update, or nil if it would create one. Throws if the caller may not do that.
    private func permittedRow(in tables: any ObjectTables) throws -> ParseObject? {
        let context = try SaveContext(writer.parseClass, request: request, tables: tables)
        let target = try write.findTarget(in: context)
        try checkAccess(to: target, in: context.schema)
        return target.row?.object
    }

    private func checkAccess(to target: Write.Target, in schema: Schema) throws {
        let row = target.row?.object
        let duplicate = target.duplicate?.object
        // A field that a webhook adds is not the caller's doing.
        let addsField = write.update.edits.contains {
            $0.operation != .delete && schema.columns[$0.path.root] == nil && hookEdits[$0.path.root] == nil
        }
        try request.requirePermission(to: row == nil ? .create : .update, in: schema, on: row)
        if addsField { try request.requirePermission(to: .addField, in: schema, on: row) }
        if let duplicate { try request.requirePermission(to: .update, in: schema, on: duplicate) }
        if let row { try request.requireAccess(.write, to: row, in: schema) }
        if let duplicate { try request.requireAccess(.write, to: duplicate, in: schema) }
    }

    /// Checks the update's types against the schema, and adds a column for each field that is new. The first write to a
    /// class of app data declares it.
    private func addNewColumns(in context: inout SaveContext) throws {
        var schema = context.schema
        let hasNewColumns = try schema.admit(write.update, limits: request.limits) { field in
            !request.isMaster && hookEdits[field] == nil
        }
        guard hasNewColumns || (writer.parseClass.isAppData && !context.schemaVersion.isStored) else { return }
        if !schema.isDeclared, !request.isMaster,
            try context.tables.schemas.storedClasses().count >= request.limits.classes
        {
            throw ParseError.pastLimit("The number of classes", request.limits.classes, "classes")
        }
        try context.tables.workBudget?.spend(schema.columns.count * WorkCost.entry)
        try context.replaceSchema(with: schema)
    }

    private func applyUpdate(to original: ParseObject?, in context: SaveContext) throws -> UpdatedRow {
        let isNew = original == nil
        let now = context.tables.now
        var object = original ?? ParseObject(createdAt: now)
        object.updatedAt = now
        var results = try (isNew ? write.update.forNewRow : write.update).apply(to: &object.fields)
        if isNew { results = results.merging(context.schema.fillDefaults(in: &object.fields)) }
        for (field, value) in hookEdits where context.schema.columns[field]?.type.relationTarget == nil {
            results[field] = object.fields[field] ?? value
        }
        try context.schema.checkRequired(in: object, after: write.update, isNew: isNew)
        return UpdatedRow(object: object, results: results)
    }

    /// Without this, a client could make a row grow for ever, one operator at a time.
    private func checkSize(of object: ParseObject) throws(ParseError) {
        guard writer.parseClass.isAppData, request.isFromClient else { return }
        var memberCount = 0
        for case .relation(let change) in write.update.edits.map(\.operation) {
            memberCount += change.added.count + change.removed.count
        }
        guard memberCount <= Limits.relationMembers else {
            throw ParseError(.pastLimit, "A save can change \(Limits.relationMembers) members of relations at most.")
        }
        guard JSON.object(object.fields).bytes.count <= request.limits.objectBytes else {
            throw .pastLimit("The size of the row", request.limits.objectBytes, "objectBytes")
        }
    }

    private func changeRelations(of object: ParseObject, in context: SaveContext) throws {
        for edit in write.update.edits where context.schema.columns[edit.path.root]?.type.relationTarget != nil {
            let relations = try context.tables.appData.relations
            let relation = RelationField(edit.path.root, of: writer.parseClass)
            if case .relation(let change) = edit.operation {
                try relations.apply(change, to: relation, ownerId: object.objectId)
            } else {
                // The schema has refused all else but `Delete`.
                try relations.empty(relation, ownerId: object.objectId)
            }
        }
    }

    /// An operator's result, a default or a webhook's edit is a part of the row, so it is only for a caller who may get that.
    private func readableResults(of row: UpdatedRow, original: ParseObject?, in schema: Schema) throws -> JSONObject {
        guard !row.results.isEmpty else { return [:] }
        let results = row.results.mapValues { request.addingFileURLs(to: $0, isAppData: writer.parseClass.isAppData) }
        guard let caller = request.restrictedCaller else { return results }
        // Whoever creates an installation, a user or a session needs what the server has added, whatever the class allows.
        let isOwnRow =
            original == nil && (!schema.parseClass.isAppData || [.user, .session].contains(schema.parseClass))
        let mayRead = try request.callerPasses(in: schema) { access in
            let shown = original ?? row.object
            return isOwnRow || (access.aclAllows(.read, on: shown) && access.refusal(of: .get, on: shown) == nil)
        }
        guard mayRead else { return [:] }
        let access = ClassAccess(to: schema, for: caller)
        // The write itself can make the caller a row's owner, and so open fields that were hidden until then.
        let visible = access.visiblePart(of: results, on: row.object)
        return original.map { access.visiblePart(of: visible, on: $0) } ?? visible
    }

    private func reply(for object: ParseObject, results: JSONObject, target: Write.Target) -> Response {
        var identity: JSONObject { ["objectId": .string(object.objectId), "createdAt": .string(object.createdAt.iso)] }
        guard target.row != nil else {
            let location = write.location(of: object.objectId, in: writer.parseClass, for: request)
            return Response(.object(identity.merging(results)), status: 201, headers: [("Location", location)])
        }
        let fields = target.revealsObjectId ? results.merging(identity) : results
        return Response(.object(fields.merging(["updatedAt": .string(object.updatedAt.iso)])))
    }
}
