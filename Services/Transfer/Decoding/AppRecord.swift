import ParseCore
import Storage

/// What one row of a file of app data holds.
enum AppRecord: Sendable {
    case schema(SchemaImport)
    case row(AppRow)
    case member(RelationPair, of: RelationField)
    case file(StoredFile)
    case chunk([UInt8], number: Int, contentId: String)

    var collection: AppCollection {
        switch self {
        case .schema: .schemas
        case .row(let row): .rows(row.parseClass)
        case .member(_, let relation): .members(relation)
        case .file: .files
        case .chunk: .chunks
        }
    }
}

/// A row of a class of app data, as a file gives it.
struct AppRow: Sendable {
    let parseClass: ParseClass
    /// It holds no secret, and its fields no relation.
    let row: ImportedRow
    /// In MongoDB, only `_SCHEMA` tells some types apart.
    let isFromMongo: Bool
    var secrets: ImportedSecrets
}

extension DecodedRow {
    var appRecord: AppRecord? { if case .success(.appData(let record)) = record { record } else { nil } }
}
