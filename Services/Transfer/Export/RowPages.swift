import ParseCore
import Storage

/// Reads all rows of a class. Each page has a transaction of its own, so a slow reader of the output holds nothing up.
struct RowPages {
    private static let pageSize = 200

    let storage: any ObjectStorage
    let reporter: any ProgressReporter

    /// Returns the number of rows.
    func forEach(of parseClass: ParseClass, _ visit: ([ParseObject]) async throws -> Void) async throws -> Int {
        let total = try await storage.readObjects { try $0.objects(parseClass).count() }
        var cursor = Int64(0)
        var count = 0
        while true {
            let page = try await storage.readObjects { [cursor] in
                try $0.objects(parseClass).page(after: cursor, limit: Self.pageSize)
            }
            guard let last = page.last else { return count }
            try await visit(page.map(\.object))
            cursor = last.key
            count += page.count
            if count >= Self.pageSize { reporter.show(Double(count) / Double(max(total, 1)), "\(count) of \(total)") }
        }
    }
}
