import ParseAPI
import ParseCore
import Storage

/// Reads the rows whose keys a search has found.
///
/// The search keeps only keys, and a row can change between it and this read. So each row is tested again.
struct FoundRows: Sendable {
    let find: PreparedFind
    let filter: Filter
    let memberships: Memberships
    let request: ParseRequest
    let storage: any ObjectStorage

    /// The rows of as many of the keys as fit into a page.
    func page(withKeys keys: [Int64]) async throws -> (page: RowPage, unreadKeys: [Int64]) {
        try await storage.readObjects { tables in
            let schema = try tables.schemas.schema(of: find.parseClass)
            let (rows, unreadKeys) = try stillMatching(keys, in: tables)
            return (try page(of: rows, schema: schema, in: tables), unreadKeys)
        }
    }

    /// The webhook is shown all the rows at once, as they are stored. What it returns is hidden like any other row.
    func pageThroughAfterFind(withKeys keys: [Int64], parameters: JSONObject) async throws -> RowPage {
        var rows: [ParseObject] = []
        var size = ReplySize(for: request)
        var position = 0
        while position < keys.count {
            let pageKeys = Array(keys[position...].prefix(FindReply.pageSize))
            let (page, unreadCount) = try await storage.readObjects { tables in
                let (rows, unreadKeys) = try stillMatching(pageKeys, in: tables)
                return (try readable(rows, in: try tables.schemas.schema(of: find.parseClass)), unreadKeys.count)
            }
            position += pageKeys.count - unreadCount
            try size.add(page.reduce(0) { $0 + $1.json.bytes.count })
            rows += page
        }
        let shown = try await find.triggers.rowsFromAfterFind(
            rows, of: find.parseClass, parameters: parameters, for: request)
        return try await storage.readObjects {
            try page(of: shown, schema: $0.schemas.schema(of: find.parseClass), in: $0)
        }
    }

    private func stillMatching(_ keys: [Int64], in tables: any ObjectTables) throws
        -> (rows: [ParseObject], unreadKeys: [Int64])
    {
        let page = try tables.objects(find.parseClass).readPage(keys: keys)
        return (try page.rows.filter { try filter.matches($0, given: memberships) }.map(\.object), page.unreadKeys)
    }

    private func readable(_ rows: [ParseObject], in schema: Schema) throws -> [ParseObject] {
        let visibility = try find.policy(for: request)?(.find, schema) ?? .all
        return rows.filter(visibility.includes)
    }

    private func page(of rows: [ParseObject], schema: Schema, in tables: any ObjectTables) throws -> RowPage {
        try RowPage(
            try readable(rows, in: schema), of: schema, projection: find.query.projection, request: request, in: tables)
    }
}
