import ParseCore
import Storage

/// Rows of a `mongoexport` that come before their `_SCHEMA` keep a GeoPoint as an array, a Polygon as an object, and a
/// File or Bytes as text. This gives such a column its real type once the schema has come.
///
/// The type changes first, so that the converted rows enter the index that a GeoPoint has. The column keeps its mark until
/// the last row is done, so an import that was killed can simply be run again.
struct ColumnRetyping {
    private static let pageSize = 200

    let target: AppDataTarget
    let schema: SchemaImport

    func run() async throws {
        let parseClass = schema.parseClass
        var types = try await target.storage.read { [schema] tables in
            let stored = try tables.schemas.schema(of: parseClass)
            return try schema.types.filter { name, type in
                guard type.typeInMongo != type, let current = stored.columns[name]?.type,
                    current == type.typeInMongo || current == type
                else { return false }
                return try tables.importMarks(parseClass).has(.columnFromMongo(name))
            }
        }
        guard !types.isEmpty else { return }
        for name in try await misfits(among: types) { types[name] = nil }
        guard !types.isEmpty else { return }
        try await target.write { [types] tables in
            var form = try tables.schemas.schema(of: parseClass).storedForm.object ?? [:]
            var fields = form["fields"]?.object ?? [:]
            for (name, type) in types { fields[name] = ["type": .string(type.description)] }
            form["fields"] = .object(fields)
            try tables.schemas.save(try Schema(parseClass, storedForm: .object(form)))
        }
        try await convertRows(to: types)
        try await target.write { [types] tables in
            for name in types.keys { try tables.importMarks(parseClass).remove(.columnFromMongo(name)) }
        }
    }

    /// The columns that hold a value which cannot have the new type. They keep theirs, and the schema's import warns.
    private func misfits(among types: [String: FieldType]) async throws -> Set<String> {
        let parseClass = schema.parseClass
        var misfits: Set<String> = []
        var cursor: Int64 = 0
        while true {
            let page = try await target.storage.read { [cursor] in
                try $0.objects(parseClass).page(after: cursor, limit: Self.pageSize)
            }
            guard let last = page.last else { return misfits }
            for (name, type) in types {
                let values = page.compactMap { $0.object.fields[name]?.nonNull }
                if values.contains(where: { Self.converted($0, to: type) == nil }) { misfits.insert(name) }
            }
            cursor = last.key
        }
    }

    private func convertRows(to types: [String: FieldType]) async throws {
        let parseClass = schema.parseClass
        var cursor: Int64? = 0
        while let lastKey = cursor {
            cursor = try await target.writeInTurn { tables in
                _ = try tables.schemas.schema(of: parseClass)  // Its lock comes before those on the rows.
                let objects = tables.objects(parseClass)
                let page = try objects.pageForUpdate(after: lastKey, limit: Self.pageSize)
                for stored in page {
                    var object = stored.object
                    for (name, type) in types {
                        object.fields[name] = object.fields[name].map { Self.converted($0, to: type) ?? $0 }
                    }
                    if object != stored.object { try objects.update(stored, to: object) }
                }
                return page.last?.key
            }
        }
    }

    private static func converted(_ value: JSON, to type: FieldType) -> JSON? {
        let typed = try? MongoRow.typed(value, as: type, field: "").normalized()
        return typed.flatMap(FieldType.init(of:)) == type ? typed : nil
    }
}

extension FieldType {
    /// The type that its values seem to have in MongoDB.
    fileprivate var typeInMongo: FieldType {
        switch self {
        case .geoPoint: .array
        case .polygon: .object
        case .file, .bytes: .string
        default: self
        }
    }
}

extension ImportMark {
    /// A row of a `mongoexport` has added the column, which no schema had declared.
    static func columnFromMongo(_ name: String) -> ImportMark { ImportMark("column from mongo", name) }
}
