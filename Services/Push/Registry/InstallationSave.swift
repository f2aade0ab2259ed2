import HTTP
import ParseModel
import ServiceKit
import Storage

/// A POST or PUT of an installation. Evictions, merges and new columns commit with it, or not at all.
struct InstallationSave: Sendable {
    private let request: ParseRequest
    private let objectId: String?
    private let limits: Limits
    private var update: Update
    private var identity = Identity()

    /// - Parameter objectId: The row that a PUT addresses.
    init(_ request: ParseRequest, objectId: String?, limits: Limits) throws(ParseError) {
        (self.request, self.objectId, self.limits) = (request, objectId, limits)
        update = try Update(request.body, objectId: objectId, limits: limits)
        identity.bodyId = try identifier("installationId")?.lowercased()
        identity.deviceType = try identifier("deviceType")
        // Only APNs' classic tokens are known to be hex; FCM's are case-sensitive.
        identity.token = try identifier("deviceToken").map { $0.utf8.count == 64 ? $0.lowercased() : $0 }
        if !request.isMaster, objectId == nil {
            identity.headerId = try Self.bounded(request.header("x-parse-installation-id"), "installationId")?
                .lowercased()
        }
        _ = try identifier("appIdentifier")
        for field in ["installationId", "deviceType"] where update[field] == .delete && objectId != nil {
            throw ParseError(.immutableField, "\(field) may not be removed.")
        }
        update["installationId"] = identity.installationId.map { .set(.string($0)) }
        update["deviceType"] = identity.deviceType.map { .set(.string($0)) }
        if let token = identity.token { update["deviceToken"] = .set(.string(token)) }
        if let version = request.header("x-parse-app-display-version"), update["appDisplayVersion"] == nil {
            update["appDisplayVersion"] = .set(.string(version))
        }
    }

    func run(in tables: PushTables) throws -> Response {
        let store = tables.installations
        let own = try identity.installationId.flatMap(store.find(installationId:))
        let holders = try identity.token.map(store.find(token:)) ?? []
        let resolution = try resolve(own: own, holders: holders, in: tables)
        let schema = try admit(resolution, in: tables)
        let (object, results) = try written(over: resolution.target?.object, schema: schema, at: tables.now)

        let evicted = Identity.evicted(by: object, from: try rivals(of: object, holders: holders, in: tables))
        for row in evicted.filter({ $0.key != resolution.duplicate?.key }) { try store.delete(row) }
        if let duplicate = resolution.duplicate { try store.delete(duplicate) }

        let visible = request.isMaster ? results : schema.permissions.publicPart(of: results)
        guard let target = resolution.target else {
            try store.insert(object)
            return .created(object, in: .installation, results: visible, for: request)
        }
        try store.update(target, to: object, savesToken: identity.token != nil)
        // Whoever knows only a token must not learn the row's id, with which anyone can read it.
        let revealsRow = objectId == nil && (own != nil || request.isMaster)
        return .updated(at: object.updatedAt, results: revealsRow ? visible.merging(object.creationFields) : visible)
    }

    private func identifier(_ field: String) throws(ParseError) -> String? {
        switch update[field] {
        case .set(.string(let text)): return try Self.bounded(text, field)
        case .set(.null), .delete: return nil
        case nil where !update.edits.contains { $0.path.root == field }: return nil
        default: throw ParseError(.wrongType, "schema mismatch for _Installation.\(field); expected String")
        }
    }

    private static func bounded(_ text: String?, _ field: String) throws(ParseError) -> String? {
        guard let text, !text.isEmpty else { return nil }
        guard text.utf8.count <= Limits.identifierBytes else {
            throw ParseError(.pastLimit, "\(field) is past the limit of \(Limits.identifierBytes) bytes.")
        }
        return text
    }

    private func resolve(own: StoredObject?, holders: [StoredObject], in tables: PushTables) throws
        -> Identity.Resolution
    {
        guard let objectId else { return try identity.resolvePost(own: own, holders: holders) }
        guard let addressed = try tables.objects(.installation).find(objectId: objectId),
            request.isMaster || addressed.object.allowsPublic(.write)
        else { throw ParseError.notFound }
        return try identity.resolvePut(addressed: addressed, own: own, holders: holders)
    }

    /// Checks the caller's rights and the types, and returns the schema with any new columns.
    private func admit(_ resolution: Identity.Resolution, in tables: PushTables) throws -> Schema {
        var schema = try tables.schemas.load()
        if !request.isMaster {
            try schema.permissions.requirePublic(resolution.target == nil ? .create : .update)
            if update.edits.contains(where: { $0.operation != .delete && schema.columns[$0.path.root] == nil }) {
                try schema.permissions.requirePublic(.addField)
            }
            let touched = [resolution.target, resolution.duplicate].compactMap { $0?.object }
            guard touched.allSatisfy({ $0.allowsPublic(.write) }) else { throw ParseError.notFound }
        }
        if try schema.admit(update, limits: limits) { try tables.schemas.save(schema) }
        return schema
    }

    private func written(over stored: ParseObject?, schema: Schema, at now: Timestamp) throws -> (
        ParseObject, results: JSONObject
    ) {
        var object = stored ?? ParseObject(createdAt: now)
        object.updatedAt = now
        var results = try (stored == nil ? update.creating : update).apply(to: &object.fields)
        if stored == nil { results = results.merging(schema.fillDefaults(in: &object.fields)) }
        try schema.checkRequired(in: object, after: update, isNew: stored == nil)
        guard object.fields["channels"]?.array?.count ?? 0 <= limits.channels else {
            throw ParseError.pastLimit("The number of channels", limits.channels, "channels")
        }
        guard JSON.object(object.fields).bytes.count <= limits.installationBytes else {
            throw ParseError.pastLimit(
                "The installation's size in bytes", limits.installationBytes, "installationBytes")
        }
        return (object, results)
    }

    /// The rows with which the written one might share its token and app: moving to another app can cause that too.
    private func rivals(of object: ParseObject, holders: [StoredObject], in tables: PushTables) throws -> [StoredObject]
    {
        guard identity.token == nil, update["appIdentifier"] != nil, let token = object.text("deviceToken") else {
            return holders
        }
        return try tables.installations.find(token: token)
    }
}
