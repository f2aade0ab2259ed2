import Cryptography
import ParseCore
import Storage

/// Checks the rows of app data, and puts them in the form in which they are stored.
struct AppRecordDecoder {
    private static let joinTypes: [String: FieldType] = [
        "objectId": .string, "owningId": .string, "relatedId": .string,
    ]

    private let rules: ImportOptions
    /// The classes' columns, from the stored schemas and from those in the files.
    private var typesByClass: [ParseClass: [String: FieldType]] = [:]

    init(rules: ImportOptions) { self.rules = rules }

    mutating func learn(stored schema: Schema) {
        let known = types(of: .rows(schema.parseClass))
        typesByClass[schema.parseClass] = known.merging(schema.columns.mapValues(\.type)) { $1 }
    }

    func types(of collection: AppCollection) -> [String: FieldType] {
        guard let parseClass = collection.parseClass else { return Self.joinTypes }
        if let known = typesByClass[parseClass] { return known }
        var types = Schema(parseClass).columns.mapValues(\.type)
        if parseClass == .user { types[ImportedSecrets.hashField] = .string }
        return types
    }

    /// Returns nil for a row that is not app data.
    mutating func record(from row: JSONObject, origin: RowOrigin, warn: (String) -> Void) throws(ParseError)
        -> AppRecord?
    {
        let isSchema = ImportRecord.Kind(row, in: origin.collection) == .schema
        let ownName = (isSchema ? row["className"] ?? row["_id"] : row["className"])?.string
        if isSchema, rules.takesOnlyRows { throw .badRow("The row is a schema, which needs `belfry import`.") }
        if let chosen = rules.className, let ownName, ownName != chosen, !isSchema {
            let shown = origin.collection?.parseClass?.hasSecrets == true ? "another" : ownName.excerpt
            throw .badRow("The row's className is \(shown), and not \(chosen).")
        }
        if isSchema {
            guard let parseClass = ownName.flatMap(AppCollection.init(name:))?.parseClass else { return nil }
            return .schema(try schema(row, of: parseClass, warn: warn))
        }
        switch ownName == nil ? origin.collection : ownName.flatMap(AppCollection.init(name:)) {
        case .rows(let parseClass): return .row(try appRow(row, of: parseClass, origin: origin, warn: warn))
        case .members(let relation):
            return .member((try Self.id("owningId", in: row), try Self.id("relatedId", in: row)), of: relation)
        case .files: return .file(try GridFS.file(from: row, now: rules.now))
        case .chunks: return try GridFS.chunk(from: row)
        case .schemas, nil: return nil
        }
    }

    private mutating func schema(_ row: JSONObject, of parseClass: ParseClass, warn: (String) -> Void)
        throws(ParseError) -> SchemaImport
    {
        let isMongo = row["_id"] != nil
        for key in row.keys where key.hasPrefix("_") && !MongoSchema.ownKeys.contains(key) {
            warn("The key \(key.excerpt) in the schema of \(parseClass.name) is not understood, and is left out.")
        }
        let form = isMongo ? MongoSchema.restForm(of: try row.fromExtendedJSON()) : row
        let schema = try SchemaImport(form, of: parseClass, limits: rules.limits, warn: warn)
        typesByClass[parseClass] = types(of: .rows(parseClass)).merging(schema.types) { $1 }
        return schema
    }

    private mutating func appRow(
        _ written: JSONObject, of parseClass: ParseClass, origin: RowOrigin, warn: (String) -> Void
    ) throws(ParseError) -> AppRow {
        let isMongo = written["_id"] != nil
        var row = written
        row["className"] = nil
        let secrets = try ImportedSecrets(takenFrom: &row, of: parseClass, warn: warn)
        if isMongo {
            row = try restForm(of: row, in: parseClass, warn: warn)
        } else if let key = row.keys.first(where: MongoRow.aclKeys.contains) {
            throw .badRow(
                "\(key) is a part of an ACL as MongoDB stores it, but the row has no _id. Give it ACL instead.")
        }
        for key in row.keys where key.utf8.first == UInt8(ascii: "_") {
            if key != "__type" { warn("The field \(key.excerpt) is not understood, and is left out.") }
            row[key] = nil
        }
        var imported = try importedRow(from: row, of: parseClass, origin: origin, warn: warn)
        // A reply of the REST API has the same form whether or not `keys` has cut it.
        let isWhole = !origin.isSheet && (isMongo || written["className"] != nil)
        if imported.isFromExport, isWhole || rules.takesRowsAsWhole { imported.extent = .declaredWhole }
        return AppRow(parseClass: parseClass, row: imported, isFromMongo: isMongo, secrets: secrets)
    }

    private mutating func restForm(of document: JSONObject, in parseClass: ParseClass, warn: (String) -> Void)
        throws(ParseError) -> JSONObject
    {
        if typesByClass[parseClass] == nil { learn(stored: Schema(parseClass)) }
        var document = document
        let hasOlderACL = document.removeValue(forKey: "_acl")?.nonNull != nil
        if hasOlderACL, document["_rperm"] == nil, document["_wperm"] == nil {
            warn("A row has _acl, but neither _rperm nor _wperm. It is public, as it was in Parse Server.")
        }
        let types = types(of: .rows(parseClass))
        let row = try MongoRow.restForm(of: document, types: types, takesUnknownAsStored: true)
        for (field, value) in row where types[field] == nil && MongoRow.ambiguity(about: value, field: field) != nil {
            warn(
                "Only _SCHEMA tells the type of \(field.excerpt). It is read as MongoDB has it until that is imported.")
        }
        return row
    }

    private func importedRow(from row: JSONObject, of parseClass: ParseClass, origin: RowOrigin, warn: (String) -> Void)
        throws(ParseError) -> ImportedRow
    {
        var row = row
        let createdAt = try ImportRecordDecoder.time("createdAt", takenFrom: &row, warn: warn)
        let updatedAt = try ImportRecordDecoder.time("updatedAt", takenFrom: &row, warn: warn)
        let hasObjectId = row["objectId"]?.nonNull.map { $0 != "" } == true
        let objectId = hasObjectId ? try Self.id("objectId", in: row) : Self.madeUpId(for: row, origin: origin)
        row["objectId"] = nil
        if row["ACL"] == .null { row["ACL"] = nil }
        let update = try Update(importing: row, objectId: objectId, in: parseClass, limits: rules.limits)
        var fields: [JSONObject.Member] = []
        for edit in update.edits {
            switch edit.operation {
            case .set(let value) where edit.path.nested.isEmpty: fields.append((edit.path.root, value))
            case .relation(let change) where change.removed.isEmpty: break
            default:
                throw .badRow("\(edit.path.description.excerpt) must be a plain field, without dots or an operator.")
            }
        }
        let time = updatedAt ?? createdAt ?? rules.now
        let object = ParseObject(
            objectId: objectId, createdAt: createdAt ?? time, updatedAt: time, fields: JSONObject(fields))
        return ImportedRow(
            object: object, update: update, hasObjectId: hasObjectId, hasCreatedAt: createdAt != nil,
            hasUpdatedAt: updatedAt != nil)
    }

    static func id(_ key: String, in row: JSONObject) throws(ParseError) -> String {
        guard let id = row[key]?.string, !id.isEmpty, id.utf8.count <= Limits.objectIdBytes else {
            throw .badRow("\(key) must be text of 1 to \(Limits.objectIdBytes) bytes.")
        }
        return id
    }

    /// It is the same in every run, so a second import adds nothing. Equal rows in two places still get two ids.
    private static func madeUpId(for row: JSONObject, origin: RowOrigin) -> String {
        let place = Array("\(origin.fileName) \(origin.number) ".utf8)
        return String(
            Digest.sha256(place + JSON.object(row).bytes).base64URL.filter { $0 != "-" && $0 != "_" }.prefix(10))
    }
}
