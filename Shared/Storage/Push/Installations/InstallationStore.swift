import ParseCore

/// Reads and writes installations.
///
/// A row holds the installation's JSON, and beside it columns with copies of the fields that sending a push needs. This
/// store keeps those columns and the row's index entries in step with the JSON.
///
/// In a write, the methods that find whole rows lock them.
package struct InstallationStore {
    let schemas: SchemaStore
    let workBudget: WorkBudget?
    /// Set by `withCachedSchema`, to save reading the schema for each write.
    var cachedVersion: SchemaStore.Version?

    var connection: any Connection { schemas.connection }

    var index: FieldIndex {
        FieldIndex(
            table: "installation_index", keyColumn: "installation", connection: connection, workBudget: workBudget)
    }

    /// This store, relying on a schema that has been read already. It must not be used after the schema has changed.
    package func withCachedSchema(_ version: SchemaStore.Version) -> InstallationStore {
        var store = self
        store.cachedVersion = version
        return store
    }

    /// This store, reading the schema now and not again. It must not be used after the schema has changed.
    package func assumingCurrentSchema() throws -> InstallationStore {
        withCachedSchema(try schemas.currentVersion(of: .installation))
    }

    /// Makes other writes that would give a row one of these ids wait, so that a search for them stays true.
    package func lock(installationId: String?, token: String?) throws {
        guard installationId != nil || token != nil else { return }
        if cachedVersion == nil { try schemas.lock(.installation) }
        try connection.lock(
            [installationId.map { LockName("installation id", $0) }, token.map(LockName.deviceToken)]
                .compactMap(\.self))
    }

    /// Sends ahead the queries of `find(installationId:)` and `holders(of:limit:)`.
    package func prefetch(installationId: String?, token: String?, holderLimit: Int) throws {
        try connection.prefetch(
            [
                installationId.map { query("installation_id = \($0)") },
                token.map { holdersQuery(of: $0, limit: holderLimit) },
            ].compactMap(\.self))
    }

    /// The rows that have the object id, the installation id or the token of `object`.
    package func find(sharingAnIdWith object: ParseObject) throws -> [StoredObject] {
        // Unique indexes guard the other two ids, and a transaction can hold only so many locks.
        try lock(installationId: nil, token: object.text("deviceToken"))
        // Given one condition with OR, PostgreSQL would scan the table.
        let conditions: [SQL] = [
            "object_id = \(object.objectId)", "installation_id = \(object.text("installationId"))",
            "token = \(object.text("deviceToken"))",
        ]
        try connection.prefetch(conditions.map(query))
        var seen: Set<Int64> = []
        return try conditions.flatMap(select).filter { seen.insert($0.key).inserted }
    }

    package func find(installationId: String) throws -> StoredObject? {
        try select("installation_id = \(installationId)").first
    }

    package func find(keys: [Int64]) throws -> [StoredObject] { try select("id IN \(list: keys) ORDER BY id") }

    package func find(key: Int64) throws -> StoredObject? { try select("id = \(key)").first }

    package func find(objectId: String) throws -> StoredObject? { try select("object_id = \(objectId)").first }

    package func page(after key: Int64, through lastKey: Int64 = .max, limit: Int) throws -> [StoredObject] {
        try select("id > \(key) AND id <= \(lastKey) ORDER BY id LIMIT \(limit)")
    }

    package func insert(_ object: ParseObject) throws { _ = try insertRow(object) }

    /// Gives them keys in their order.
    package func insert(_ objects: [ParseObject]) throws {
        guard !objects.isEmpty else { return }
        let store = cachedVersion == nil ? try assumingCurrentSchema() : self
        var batch = RowBatch([
            "revision": .integer, "token_saved_at": .integer, "object_id": .bytes, "created_at": .integer,
            "installation_id": .bytes, "token": .bytes, "app_identifier": .bytes, "device_type": .integer,
            "push_type": .integer, "locale": .bytes, "time_zone": .bytes, "updated_at": .integer, "body": .bytes,
        ])
        for object in objects { batch.append(values: newRowValues(object).values) }
        let keys = try connection.insertReturningIds(batch, into: "installation")
        try store.updateIndexes(zip(keys, objects).map { IndexEntryStore.Change(key: $0, old: nil, new: $1) })
    }

    func insertRow(_ object: ParseObject) throws -> Int64 {
        let key = try connection.insert(
            """
            INSERT INTO installation (revision, token_saved_at, object_id, created_at, \(Self.identityColumns),
                \(Self.otherColumns))
            VALUES (\(newRowValues(object)))
            """)
        try updateIndexes([IndexEntryStore.Change(key: key, old: nil, new: object)])
        return key
    }

    /// - Parameter savesToken: Whether the device has just sent its token. A gateway's older report that the token is
    ///   dead then no longer counts.
    package func update(_ stored: StoredObject, to object: ParseObject, savesToken: Bool = false) throws {
        // Naming an indexed column makes the database rewrite its index entry even if the value is the same.
        let isSameDevice = ["installationId", "deviceToken", "appIdentifier"].allSatisfy {
            stored.object.fields[$0] == object.fields[$0]
        }
        let identity: SQL = isSameDevice ? "" : ", (\(Self.identityColumns)) = (\(identityValues(object)))"
        let creation: SQL = stored.object.createdAt == object.createdAt ? "" : ", created_at = \(object.createdAt)"
        let tokenTime: SQL = savesToken ? ", token_saved_at = \(object.updatedAt)" : ""
        try connection.execute(
            """
            UPDATE installation SET revision = revision + 1, (\(Self.otherColumns)) = (\(otherValues(object)))
            \(identity) \(creation) \(tokenTime) WHERE id = \(stored.key)
            """)
        if !isSameDevice, stored.object.text("deviceToken") != nil, object.text("deviceToken") == nil {
            try firstTokens.noteLoss(installation: stored.key)
        }
        try updateIndexes([IndexEntryStore.Change(key: stored.key, old: stored.object, new: object)])
    }

    package func delete(_ stored: StoredObject) throws { try delete([stored]) }

    /// Deletes the rows, and leaves marks so that a later import does not bring them back.
    package func delete(_ rows: [StoredObject]) throws {
        let store = cachedVersion == nil ? try assumingCurrentSchema() : self
        try ImportMarkStore(parseClass: .installation, connection: connection).noteDeletion(of: rows.map(\.object))
        for stored in rows { try store.discard(stored) }
    }

    /// Deletes the row, and leaves an import free to bring it back.
    package func discard(_ stored: StoredObject) throws {
        try connection.execute("DELETE FROM installation WHERE id = \(stored.key)")
        try connection.execute("DELETE FROM shared_token WHERE installation = \(stored.key)")
        try CountedSendStore(connection: connection).delete(installation: stored.key)
        try ChunkEventStore(connection: connection).delete(installation: stored.key)
        try AutomationDeviceStore(connection: connection).forget(installation: stored.key)
        try firstTokens.forget(installation: stored.key)
        try forgetGoals(ofInstallation: stored.key)
        try updateIndexes([IndexEntryStore.Change(key: stored.key, old: stored.object, new: nil)])
    }

    /// Every write of installations ends with this.
    ///
    /// - Parameter changedFields: If given, no other field has changed, apart from `updatedAt`.
    func updateIndexes(_ changes: [IndexEntryStore.Change], changedFields: Set<String>? = nil) throws {
        let version = try cachedVersion ?? schemas.currentVersion(of: .installation)
        let fields = changedFields?.intersection(version.indexedFields) ?? version.indexedFields
        try index.update(
            changes.map { FieldIndex.Change(key: $0.key, old: $0.old?.fields ?? [:], new: $0.new?.fields ?? [:]) },
            fields: fields)
        try IndexEntryStore(connection: connection, workBudget: workBudget).update(changes, in: version.indexes.all)
    }

    /// The first `limit` channels by name, each with its number of subscribers.
    package func channels(limit: Int) throws -> [(name: String, subscribers: Int)] {
        try index.stringCounts(field: "channels", limit: limit)
    }

    /// A store with a cached schema has that lock already.
    func lockSchemaBeforeRows() throws {
        if connection.takesLocks, cachedVersion == nil { try schemas.prefetch(.installation) }
    }

    private func select(_ condition: SQL) throws -> [StoredObject] {
        try lockSchemaBeforeRows()
        return try connection.rows(query(condition)) { try StoredObject(row: $0, workBudget: workBudget) }
    }

    private func query(_ condition: SQL) -> SQL {
        "SELECT \(StoredObject.columns) FROM installation WHERE \(condition) \(connection.forUpdate)"
    }

    private static let identityColumns: SQL = "installation_id, token, app_identifier"
    private static let otherColumns: SQL = "device_type, push_type, locale, time_zone, updated_at, body"

    private func newRowValues(_ object: ParseObject) -> SQL {
        let revision = 1
        return """
            \(revision), \(object.updatedAt), \(object.objectId), \(object.createdAt), \(identityValues(object)),
            \(otherValues(object))
            """
    }

    private func identityValues(_ object: ParseObject) -> SQL {
        "\(object.text("installationId")), \(object.text("deviceToken")), \(object.text("appIdentifier") ?? "")"
    }

    private func otherValues(_ object: ParseObject) -> SQL {
        func type(_ field: String) -> Int? { object.text(field).flatMap(DeviceType.init(name:))?.rawValue }
        // No real locale or zone is this long, and every push reads them.
        func short(_ field: String) -> [UInt8]? { object.text(field).map { Array($0.utf8.prefix(64)) } }
        let deviceType = type("deviceType")
        let pushType = type("pushType")
        return """
            \(deviceType ?? pushType), \(pushType ?? deviceType), \(short("localeIdentifier")), \(short("timeZone")),
            \(object.updatedAt), \(JSON.object(object.fields))
            """
    }
}

extension InstallationStore: ClassTable {
    var name: SQL { "installation" }
    var fieldIndex: FieldIndex? { index }
    var deletionChangesOtherTables: Bool { true }

    func identifierColumn(for field: String) -> IdentifierColumn? {
        switch field {
        case "objectId": .objectId
        case "installationId": IdentifierColumn(name: "installation_id", isUnique: true)
        case "deviceToken": IdentifierColumn(name: "token", isUnique: false)
        default: nil
        }
    }

    func updateRow(_ stored: StoredObject, to object: ParseObject) throws { try update(stored, to: object) }
}
