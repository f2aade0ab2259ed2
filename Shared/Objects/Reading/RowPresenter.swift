import ParseCore

/// Turns the stored rows of one class into what one caller is shown: without hidden fields, with each relation's
/// stub, and with the URLs of files. Whether the caller may read a row at all is decided before.
package struct RowPresenter: Sendable {
    /// Nil for a master.
    package let access: ClassAccess?
    private let relationStubs: JSONObject
    /// Nil if the class has no field that can hold a file of the data service's.
    private let fileURLs: FileURLs?

    /// - Parameter caller: Nil for a master.
    package init(_ schema: Schema, for caller: Caller?, fileURLs: @autoclosure () -> FileURLs) {
        access = caller.map { ClassAccess(to: schema, for: $0) }
        var stubs: [JSONObject.Member] = []
        var canHoldFiles = false
        for (name, column) in schema.columns {
            switch column.type {
            case .relation(let target): stubs.append((name, ["__type": "Relation", "className": .string(target)]))
            case .file, .array, .object: canHoldFiles = true
            default: break
            }
        }
        relationStubs = JSONObject(stubs.sorted { $0.key < $1.key })
        self.fileURLs = canHoldFiles && schema.parseClass.isAppData ? fileURLs() : nil
    }

    package func fields(of object: ParseObject) -> JSONObject {
        var shown = object
        shown.fields = shown.fields.merging(relationStubs)
        if let access { shown.fields = access.visiblePart(of: shown.fields, on: object) }
        if let fileURLs { shown.fields = shown.fields.mapValues { $0.withFileURLs(fileURLs.url(ofFileNamed:)) } }
        return shown.json.object ?? [:]
    }
}
