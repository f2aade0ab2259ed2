import ParseCore
import Storage

/// Some changes, parsed once for all subscribers, with the schemas that their classes have now.
struct ChangePage: Sendable {
    private(set) var changes: [(parseClass: ParseClass, change: RowChange)] = []
    private(set) var schemas: [ParseClass: Schema] = [:]
    let lastNumber: Int64

    init(_ stored: RowChangePage, schema currentSchema: (ParseClass) throws -> Schema) throws {
        lastNumber = stored.lastNumber
        for (parseClass, recorded) in stored.changes {
            let schema = try schemas[parseClass] ?? currentSchema(parseClass)
            schemas[parseClass] = schema
            var change = recorded
            if schema.isDeclared {
                change.old = recorded.old?.withoutFieldsDeleted(from: schema)
                change.new = recorded.new?.withoutFieldsDeleted(from: schema)
            }
            // The rewrite that removes a deleted field from each row changes nothing else, and is no event.
            let isRewrite = change.old == change.new && recorded.old != recorded.new
            if !isRewrite { changes.append((parseClass, change)) }
        }
    }
}

extension ParseObject {
    /// The schema no longer says whom such a field was hidden from. A null needs no column.
    fileprivate func withoutFieldsDeleted(from schema: Schema) -> ParseObject {
        var row = self
        row.fields = fields.filter { schema.columns[$0.key] != nil || $0.value.isNull }
        return row
    }
}
