import Cryptography
import ParseCore

/// The layout of one index's entries. An entry joins the `IndexKey` of each field and of the tie-breakers.
struct OrderedIndex: Sendable {
    /// With this many, the longest entry still fits into an index of PostgreSQL's. Further fields are left out.
    private static let maxFields = 8
    /// The most entries that one row gets for the combinations of the elements of several arrays.
    private static let maxCombinations = 1000

    /// Starts the one entry of a row that has too many combinations. Every search of the index reads those rows.
    static let overflowPrefix = IndexKey(bytes: [0])

    /// A hash of the class and the layout. So two indexes that would have the same entries are one.
    let id: Int64
    let name: String
    let isAutomatic: Bool
    let isSparse: Bool
    /// With the tie-breakers.
    let fields: [SortField]
    /// How many of the fields its definition names.
    let declaredFieldCount: Int

    var isRowKeyInverted: Bool { fields.last?.isDescending ?? false }
    var canOverflow: Bool { fields.count { $0.kind == .array } > 1 }

    private init(_ definition: IndexDefinition, of parseClass: ParseClass) {
        let declared = definition.fields.prefix(Self.maxFields).map { SortField($0) }
        name = definition.name
        isAutomatic = definition.isAutomatic
        isSparse = definition.isSparse
        fields = declared + SortField.tieBreakers(after: declared, in: parseClass)
        declaredFieldCount = declared.count
        let layout = fields.map { ($0.isDescending ? "-" : "") + $0.name + ($0.kind == .place ? "@" : "") }
        let signature = ([parseClass.name, isSparse ? "sparse" : "dense"] + layout).joined(separator: " ")
        id = Digest.sha256(Array(signature.utf8)).prefix(8).reduce(Int64(0)) { $0 << 8 | Int64($1) } & .max
    }

    static func all(in schema: Schema) -> [OrderedIndex] {
        var ids: Set<Int64> = []
        return schema.indexDefinitions.map { OrderedIndex($0, of: schema.parseClass) }
            .filter { ids.insert($0.id).inserted }
    }

    func entries(of object: ParseObject, rowKey: Int64) -> [IndexKey] {
        if isSparse, object.fields[fields[0].name]?.nonNull == nil { return [] }
        let choices = fields.map { $0.keys(of: object, rowKey: rowKey) }
        let limit = choices.reduce(Self.maxCombinations) { max($0, $1.count) }
        var entries = [IndexKey()]
        for keys in choices {
            guard entries.count * keys.count <= limit else {
                return [Self.overflowPrefix + IndexKey(rowKey: rowKey).inverted(if: isRowKeyInverted)]
            }
            if keys.count == 1 {
                for position in entries.indices { entries[position] += keys[0] }
            } else {
                entries = entries.flatMap { start in keys.map { start + $0 } }
            }
        }
        return entries
    }
}
