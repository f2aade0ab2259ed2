import Cryptography
import ParseCore
import Storage

/// Tells what a row is, checks it, and puts it in the form in which it is stored.
struct ImportRecordDecoder {
    private let rules: ImportOptions
    /// The columns of installations, from the stored schema and from those in the files.
    private(set) var types: [String: FieldType] = [:]
    private var appData: AppRecordDecoder

    init(rules: ImportOptions) {
        self.rules = rules
        appData = AppRecordDecoder(rules: rules)
    }

    private var limits: Limits { rules.limits }

    mutating func learn(stored schema: Schema) {
        guard !schema.parseClass.isAppData else { return appData.learn(stored: schema) }
        types.merge(schema.columns.mapValues(\.type)) { $1 }
    }

    /// - Parameter collection: Nil for installations.
    func types(of collection: AppCollection?) -> [String: FieldType] { collection.map(appData.types(of:)) ?? types }

    mutating func record(from row: JSONObject, origin: RowOrigin = RowOrigin(), warn: (String) -> Void)
        throws(ParseError) -> ImportRecord
    {
        if rules.takesAppData, let record = try appData.record(from: row, origin: origin, warn: warn) {
            return .appData(record)
        }
        let isMongo = row["_id"] != nil
        switch ImportRecord.Kind(row, in: origin.collection) {
        case .installation:
            var imported = try installation(isMongo ? try MongoRow.restForm(of: row, types: types) : row, warn: warn)
            imported.extent = extent(of: imported, writtenAs: row, isFromSheet: origin.isSheet)
            return .installation(imported)
        case _? where rules.takesOnlyInstallations:
            throw .badRow("The row is not an installation. Audiences, schemas and config need `belfry import`.")
        case .audience:
            return .audience(try audience(isMongo ? try MongoRow.restForm(ofAudience: row) : row, warn: warn))
        case .config:
            return .config(try ConfigImport(isMongo ? try row.fromExtendedJSON() : row, limits: limits, now: rules.now))
        case .schema:
            guard row["_id"] ?? row["className"] == .string(ParseClass.installation.name) else {
                return .schemaOfAnotherClass
            }
            let form = isMongo ? MongoSchema.restForm(of: try row.fromExtendedJSON()) : row
            let schema = try SchemaImport(form, limits: limits, warn: warn)
            types.merge(schema.types) { known, _ in known }
            return .schema(schema)
        case nil:
            let cause =
                row["className"]?.string.map { "its class is \($0.excerpt)" }
                ?? "it has no objectId, installationId or deviceToken"
            let others = rules.takesOnlyInstallations ? "" : ", an audience, a schema or a config"
            let isAppData = row["className"]?.string.flatMap(AppCollection.init(name:)) != nil
            let hint = isAppData && !rules.takesOnlyInstallations ? " That class needs the setting appData." : ""
            throw .badRow("The row is not an installation\(others): \(cause).\(hint)")
        }
    }

    /// Only the form of a row can tell that it is whole.
    private func extent(of row: ImportedRow, writtenAs written: JSONObject, isFromSheet: Bool) -> ImportedRow.Extent {
        guard row.isFromExport else { return .partial }
        if rules.takesRowsAsWhole { return .declaredWhole }
        guard !isFromSheet, written["deviceType"] != nil else { return .partial }
        return written["className"] != nil ? .ownExport : .databaseExport
    }

    private func installation(_ row: JSONObject, warn: (String) -> Void) throws(ParseError) -> ImportedRow {
        var row = row
        if let relation = row.first(where: { $0.value.typeName == "Relation" }) {
            warn("Belfry has no relations, so \(relation.key.excerpt) and any others are left out.")
            row = row.filter { $0.value.typeName != "Relation" }
        }
        let imported = try importedRow(from: try Self.normalizingTexts(in: row, warn: warn), warn: warn)
        let object = imported.object
        try object.checkAsInstallation(limits: limits)
        if object.text("deviceToken") != nil, let type = object.text("deviceType"),
            (object.text("pushType").flatMap(DeviceType.init) ?? object.text("deviceType").flatMap(DeviceType.init))
                == nil
        {
            warn(
                "No push reaches a device whose deviceType is \(type.excerpt). The row is kept as it is."
            )
        }
        return imported
    }

    /// As when a device saves them. But an exported device is worth keeping without its token, since it will save
    /// another.
    private static func normalizingTexts(in row: JSONObject, warn: (String) -> Void) throws(ParseError) -> JSONObject {
        do {
            return try InstallationText.normalizing(row)
        } catch {
            guard row["objectId"] != nil, row["updatedAt"] != nil else { throw error }
            warn("deviceToken holds no token, but a description of one or of a missing value. It is left out.")
            return InstallationText.repairing(row.filter { $0.key != "deviceToken" })
        }
    }

    /// `/push_audiences` shows `query` as an object, and `lastUsed` as bare text.
    private func audience(_ row: JSONObject, warn: (String) -> Void) throws(ParseError) -> ImportedRow {
        var row = row
        if let query = row["query"].map({ $0.string ?? $0.text }) {
            guard try limits.json(from: Array(query.utf8), subject: "query").objectOrEmptyList != nil else {
                throw .badRow("An audience's query must be a where object, or its JSON text.")
            }
            row["query"] = .string(query)
        }
        row["lastUsed"] = try Self.time("lastUsed", takenFrom: &row, warn: warn).map(JSON.init(date:))
        let imported = try importedRow(from: row, warn: warn)
        var schema = Schema(.audience)
        _ = try schema.admit(imported.update, limits: limits)
        return imported
    }

    private func importedRow(from row: JSONObject, warn: (String) -> Void) throws(ParseError) -> ImportedRow {
        var row = row
        row["className"] = nil
        let createdAt = try Self.time("createdAt", takenFrom: &row, warn: warn)
        let updatedAt = try Self.time("updatedAt", takenFrom: &row, warn: warn)
        let hasObjectId = row["objectId"]?.string?.isEmpty == false
        let objectId = try Self.objectId(takenFrom: &row)
        let update = try Update(importing: row, objectId: objectId, in: .installation, limits: limits)
        let fields = try update.edits.map { edit throws(ParseError) in
            guard case .set(let value) = edit.operation, edit.path.nested.isEmpty else {
                throw .badRow("\(edit.path.description.excerpt) must be a plain field, without dots or an operator.")
            }
            return (edit.path.root, value)
        }
        let time = updatedAt ?? createdAt ?? rules.now
        let object = ParseObject(
            objectId: objectId, createdAt: createdAt ?? time, updatedAt: time, fields: JSONObject(fields))
        return ImportedRow(
            object: object, update: update, hasObjectId: hasObjectId, hasCreatedAt: createdAt != nil,
            hasUpdatedAt: updatedAt != nil)
    }

    /// A row that has none gets one from its device's ids, so that it is the same in every run.
    private static func objectId(takenFrom row: inout JSONObject) throws(ParseError) -> String {
        if let given = row.removeValue(forKey: "objectId")?.nonNull, given != "" {
            guard let id = given.string else { throw .badRow("objectId must be text.") }
            return id
        }
        let ids = ["installationId", "deviceToken"].compactMap { row[$0]?.string }
        guard let id = ids.first(where: { !$0.isEmpty }) else {
            throw .badRow("The row has no objectId, installationId or deviceToken.")
        }
        let hash = Digest.sha256(Array("\(id) \(row["appIdentifier"] ?? .null)".utf8)).base64URL
        return String(hash.filter { $0 != "-" && $0 != "_" }.prefix(10))
    }

    static func time(_ field: String, takenFrom row: inout JSONObject, warn: (String) -> Void)
        throws(ParseError) -> Timestamp?
    {
        guard let value = row.removeValue(forKey: field)?.nonNull else { return nil }
        return try Timestamp(spelled: value.string ?? value.dateText ?? value.text, field: field, warn: warn)
    }
}

extension Update {
    /// Unlike a request's, its error names the field, since a row can have hundreds.
    init(importing row: JSONObject, objectId: String, in parseClass: ParseClass, limits: Limits) throws(ParseError) {
        do {
            self = try Update(row, objectId: objectId, in: parseClass, limits: limits)
        } catch {
            let faulty = row.first {
                (try? Update(JSONObject([$0]), objectId: objectId, in: parseClass, limits: limits)) == nil
            }
            throw faulty.map { error.naming(field: $0.key) } ?? error
        }
    }
}

extension ParseObject {
    func checkAsInstallation(limits: Limits) throws(ParseError) {
        for field in ["objectId", "installationId", "deviceToken", "appIdentifier"] {
            let text = self[field]?.string ?? ""
            let limit = InstallationText.maxBytes(of: text, in: field)
            guard text.utf8.count <= limit else { throw .badRow("\(field) is past the limit of \(limit) bytes.") }
        }
        guard fields["channels"]?.array?.count ?? 0 <= limits.channels else {
            throw .pastLimit("The number of channels", limits.channels, "channels")
        }
        guard JSON.object(fields).bytes.count <= limits.installationBytes else {
            throw .pastLimit("The installation's size in bytes", limits.installationBytes, "installationBytes")
        }
    }
}
