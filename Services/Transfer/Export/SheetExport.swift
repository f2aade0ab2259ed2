import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// `belfry export --format csv`: one class, for a spreadsheet. It has no secrets and no relations.
package struct SheetExport {
    private static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]
    private static let firstColumns = ["objectId", "createdAt", "updatedAt"]

    private let parseClass: ParseClass
    private let storage: any ObjectStorage
    private let reporter: any ProgressReporter

    package init(of className: String, in stores: Stores, reporter: any ProgressReporter) throws {
        let appData: (any ObjectStorage)? = stores.appData
        guard let parseClass = try? ParseClass(name: className),
            let storage = parseClass.isAppData ? appData : stores.push
        else { throw Command.Failure("There is no class \(className.quoted).") }
        self.parseClass = parseClass
        self.storage = storage
        self.reporter = reporter
    }

    /// - Parameter path: Nil for standard output.
    package func write(to path: String?) async throws {
        let schema = try await storage.readObjects { [parseClass] in try $0.schemas.schema(of: parseClass) }
        guard schema.isDeclared else { throw Command.Failure("There is no class \(parseClass.name.quoted).") }
        let relations = schema.columns.filter { $0.value.type.relationTarget != nil }.keys.sorted()
        let secrets = parseClass == .user ? ["password", "authData"] : parseClass == .session ? ["sessionToken"] : []
        let others = Set(schema.columns.keys).subtracting(Self.firstColumns + relations + secrets + ["ACL"])
        let columns = Self.firstColumns + others.sorted() + ["ACL"]
        let count = try await ExportFiles.writeOne(path) { output in
            // Without the mark, Excel reads UTF-8 as a legacy encoding. `write` ends each line itself.
            try output.write(line: Self.byteOrderMark + CSV.row(columns).dropLast())
            return try await RowPages(storage: storage, reporter: reporter).forEach(of: parseClass) { page in
                for object in page {
                    try output.write(line: CSV.row(values: columns.map { object[$0].map(Self.cell(for:)) }).dropLast())
                }
            }
        }
        reporter.finish(1, "\(parseClass.name): \(count)")
        guard !relations.isEmpty || !secrets.isEmpty else { return }
        reporter.notice("The sheet leaves out \((secrets + relations).joined(separator: ", ")).")
    }

    private static func cell(for value: JSON) -> JSON {
        let text = value.dateText ?? value.pointer?.objectId ?? (value.typeName == "File" ? value["name"]?.string : nil)
        return text.map(JSON.string) ?? value
    }
}
