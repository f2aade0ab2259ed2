import ParseAPI
import ParseCore
import Storage

/// A find whose search has begun. A small one is answered by that first transaction, which reads each row once.
struct RunningFind: Sendable {
    let find: PreparedFind
    let search: Search
    let filter: Filter
    /// All rows of the reply, if the first transaction has found them.
    let page: RowPage?
    /// Nil if the find wants no rows.
    private let begun: SortedSearch?
    /// A client's limit can be as high as it likes, as long as no more rows match than this.
    private let maxRows: Int

    init(
        _ find: PreparedFind, matching filter: Filter, in search: Search, for request: ParseRequest,
        tables: any ObjectTables
    )
        throws
    {
        self.find = find
        self.search = search
        self.filter = filter
        maxRows = request.isFromClient ? request.limits.findRows : .max - 1
        guard find.wantedRows > 0 else {
            begun = nil
            page = nil
            return
        }
        begun = try search.begin(
            find.parseClass, matching: filter, ordering: find.query.ordering, limit: min(find.wantedRows, maxRows + 1),
            in: tables)
        guard let rows = begun?.rows, rows.count <= maxRows, rows.count - find.query.skip <= FindReply.pageSize,
            !find.triggers.has(.afterFind)
        else {
            page = nil
            return
        }
        page = try RowPage(
            Array(rows.dropFirst(find.query.skip)), of: try tables.schemas.schema(of: find.parseClass),
            projection: find.query.projection, request: request, in: tables)
    }

    /// Finishes the search. The keys include those of the rows to skip.
    func keys() async throws -> KeyList {
        guard let begun else { return KeyList() }
        let keys = try await search.finish(begun).keys
        guard keys.count <= maxRows else {
            throw ParseError.pastLimit("The number of rows to skip and return", maxRows, "findRows")
        }
        return keys
    }
}
