import Objects
import ParseAPI
import ParseCore
import Storage

/// A POST or PUT of an installation: what its save does that other classes' saves do not.
///
/// A device does not always know its row, so a POST can update one, and can merge two. A save also deletes the rows
/// whose token conflicts with it. `ObjectSave` calls these steps, and checks permissions and types between them.
struct InstallationSaveRules: SaveRules {
    struct Target: SaveTarget {
        let row: StoredObject?
        let duplicate: StoredObject?
        let revealsObjectId: Bool
        /// The keys of the rows that have the token which the save names.
        let tokenHolders: [Int64]
    }

    private(set) var update: Update
    let workCost: Int
    /// The row that a PUT addresses; nil for a POST.
    private let objectId: String?
    private let limits: Limits
    private var identity = DeviceIdentity()

    /// - Parameter body: Takes the place of the request's.
    init(_ request: ParseRequest, body: JSONObject? = nil) throws(ParseError) {
        objectId = request.captures.last
        limits = request.limits
        let body = try InstallationText.normalizing(body ?? request.body)
        workCost = request.isFromClient ? try Self.workCost(of: body, limits: limits) : 0
        update = try Update(body, objectId: objectId, limits: limits)
        identity = try readIdentity(of: request)
        _ = try identifier("appIdentifier")
        for field in ["installationId", "deviceType"] where update[field] == .delete && objectId != nil {
            throw ParseError(.immutableField, "\(field) may not be removed.")
        }
        update["installationId"] = identity.installationId.map { .set(.string($0)) }
        update["deviceType"] = identity.deviceType.map { .set(.string($0)) }
        if let version = request.header("x-parse-app-display-version"), update["appDisplayVersion"] == nil {
            update["appDisplayVersion"] = .set(.string(version))
        }
    }

    /// A POST that was to update a row still goes to that row, even if the new body leaves out what identified it.
    func replacingBody(with body: JSONObject, isUpdate: Bool, for request: ParseRequest) throws -> InstallationSaveRules
    {
        var write = try InstallationSaveRules(request, body: body)
        if isUpdate, objectId == nil { write.identity.fillGaps(from: identity) }
        return write
    }

    func lock(in tables: any ObjectTables) throws {
        try tables.installations.lock(installationId: identity.installationId, token: identity.token)
    }

    func prefetch(in tables: any ObjectTables) throws {
        try tables.installations.prefetch(
            installationId: identity.installationId, token: identity.token, holderLimit: Limits.tokenHolders)
    }

    func findTarget(in context: SaveContext) throws -> Target {
        let store = context.tables.installations
        let ownRow = try identity.installationId.flatMap(store.find(installationId:))
        let holders = try identity.token.map { try store.holders(of: $0, limit: Limits.tokenHolders) } ?? []
        let match: DeviceIdentity.Match
        if let objectId {
            let addressed = try context.addressedRow(objectId: objectId)
            match = try identity.matchPut(addressed: addressed, ownRow: ownRow, holders: holders)
        } else {
            let soleHolder = try soleHolder(among: holders, ownRow: ownRow, in: context)
            match = try identity.matchPost(ownRow: ownRow, soleHolder: soleHolder, isShared: holders.count > 1)
        }
        // Whoever knows only a token must not learn the row's id, with which anyone can read the row.
        let revealsObjectId = objectId == nil && (ownRow != nil || context.request.isMaster)
        return Target(
            row: match.row, duplicate: match.duplicate, revealsObjectId: revealsObjectId, tokenHolders: holders)
    }

    func validate(_ object: ParseObject) throws {
        guard object.fields["channels"]?.array?.count ?? 0 <= limits.channels else {
            throw ParseError.pastLimit("The number of channels", limits.channels, "channels")
        }
        guard JSON.object(object.fields).bytes.count <= limits.installationBytes else { throw Self.tooLarge(limits) }
    }

    func store(_ object: ParseObject, at target: Target, in context: SaveContext) throws {
        let store = context.tables.installations.withCachedSchema(context.schemaVersion)
        if let duplicate = target.duplicate { try store.delete(duplicate) }
        let resolver = try conflictResolver(for: object, at: target, in: store)
        try resolver?.run(mayUpdate: context.mayUpdate)
        if let row = target.row {
            try store.update(row, to: object, savesToken: identity.token != nil)
        } else {
            try store.insert(object)
        }
        if let resolver { try store.noteShared(token: resolver.token) }
        if object.text("deviceToken") != nil,
            (target.row?.object.text("deviceToken") ?? target.duplicate?.object.text("deviceToken")) == nil
        {
            try store.firstTokens.add(
                objectId: object.objectId, dimensions: dimensions(of: object),
                isFromClient: !context.request.hasFullMasterRights)
        }
    }

    /// The dimensions of the event `$installed`, which are those that any event gets from its installation.
    private func dimensions(of object: ParseObject) -> JSONObject {
        var dimensions = JSONObject()
        dimensions[Event.deviceTypeDimension] = object.text("deviceType").map(JSON.string)
        dimensions[Event.appVersionDimension] = (object.text("appDisplayVersion") ?? object.text("appVersion")).map(
            JSON.string)
        return dimensions.mapValues(limits.dimensionValue)
    }

    /// The one other row that has the token, if there is just one and the save may go to it.
    private func soleHolder(among holders: [Int64], ownRow: StoredObject?, in context: SaveContext) throws
        -> StoredObject?
    {
        guard holders.count == 1, let key = holders.first, key != ownRow?.key,
            let holder = try context.tables.installations.find(key: key)
        else { return nil }
        // With an installation id, the save skips a holder that the caller may not update, which later loses the token.
        // Without an id, that holder is the target, and the save is refused.
        if identity.installationId != nil, try !context.mayUpdate(holder.object) { return nil }
        return holder
    }

    /// Nil if no other row has the token, or the save sets neither the token nor the app. Moving to another app can make
    /// a row clash with one that it has shared its token with so far.
    private func conflictResolver(for object: ParseObject, at target: Target, in store: InstallationStore) throws
        -> TokenConflictResolver?
    {
        guard let token = object.text("deviceToken"), identity.token != nil || update["appIdentifier"] != nil else {
            return nil
        }
        var holders = target.tokenHolders
        if identity.token == nil {
            try store.lock(installationId: nil, token: token)
            holders = try store.holders(of: token, limit: Limits.tokenHolders)
        }
        let otherHolders = holders.filter { $0 != target.row?.key }
        guard !otherHolders.isEmpty else { return nil }
        return TokenConflictResolver(
            token: token, appIdentifier: object.text("appIdentifier"), savedRow: target.row, otherHolders: otherHolders,
            store: store)
    }

    private func readIdentity(of request: ParseRequest) throws(ParseError) -> DeviceIdentity {
        var identity = DeviceIdentity()
        identity.bodyId = try identifier("installationId")
        identity.deviceType = try identifier("deviceType")
        identity.token = try identifier("deviceToken")
        if !request.isMaster, objectId == nil {
            identity.headerId = try Self.checkedIdentifier(request.header("x-parse-installation-id"), "installationId")
                .map { InstallationText.normalized($0, in: "installationId") }
        }
        return identity
    }

    /// The text that the update gives a field, if any. Throws if it gives anything but text.
    private func identifier(_ field: String) throws(ParseError) -> String? {
        switch update[field] {
        case .set(.string(let text)): return try Self.checkedIdentifier(text, field)
        case .set(.null), .delete: return nil
        case nil where !update.edits.contains { $0.path.root == field }: return nil
        default: throw ParseError(.wrongType, "schema mismatch for _Installation.\(field); expected String")
        }
    }

    /// An empty identifier counts as absent, and one that is too long is refused.
    private static func checkedIdentifier(_ text: String?, _ field: String) throws(ParseError) -> String? {
        guard let text, !text.isEmpty else { return nil }
        let limit = InstallationText.maxBytes(of: text, in: field)
        guard text.utf8.count <= limit else {
            throw ParseError(.pastLimit, "\(field) is past the limit of \(limit) bytes.")
        }
        return text
    }

    /// Other writes wait while a save is applied, so a body that could only be slow is refused before that.
    private static func workCost(of body: JSONObject, limits: Limits) throws(ParseError) -> Int {
        let size = JSON.object(body).bytes.count
        // The bound is twice a row's size, since a save may remove as much as it adds.
        guard size <= 2 * limits.installationBytes else { throw tooLarge(limits) }
        let dottedKeys = body.count { $0.key.utf8.contains(UInt8(ascii: ".")) }
        guard dottedKeys <= Limits.dottedKeys else {
            throw ParseError(.pastLimit, "The number of dotted keys is past the limit of \(Limits.dottedKeys).")
        }
        return WorkCost.save(bytes: size, fields: body.count)
    }

    private static func tooLarge(_ limits: Limits) -> ParseError {
        .pastLimit("The installation's size in bytes", limits.installationBytes, "installationBytes")
    }
}
