import ParseAPI
import ParseCore
import Storage

/// Some rows on their way into a reply, in which the pointers that `include` names are replaced by their rows.
///
/// The paths are followed one level at a time, so that the rows of one level and class take one query.
struct RowPage: Sendable {
    /// Rows can point at each other, so without a bound a few of them could be expanded into gigabytes. Each byte
    /// that is included counts, and so does each value that is searched for pointers.
    private static let maxIncludedBytesPerInstallation = 1 << 20

    private var rows: [JSON]
    private let projection: Projection
    private let request: ParseRequest
    private let isAppData: Bool
    /// By row. All rows of app data share the first entry.
    private var includedBytes: [Int]
    /// A class of the other database into which a pointer has yet to be followed.
    private var classElsewhere: ParseClass?
    /// The objectIds of rows that have yet to be read through their class's find triggers.
    private var idsForTriggers: [ParseClass: Set<String>] = [:]
    /// What the triggers have given for each objectId that they were asked for.
    private var rowsFromTriggers: [ParseClass: [String: ParseObject?]] = [:]

    /// Presents rows that the caller may read, and includes those that are in the same database.
    init(
        _ objects: [ParseObject], of schema: Schema, projection: Projection, request: ParseRequest,
        in tables: any ObjectTables
    ) throws {
        let presenter = RowPresenter(schema, for: request.restrictedCaller, fileURLs: request.fileURLs)
        rows = objects.map {
            .object(projection.selecting(from: projection.addingScore(to: presenter.fields(of: $0), of: $0)))
        }
        self.projection = projection
        self.request = request
        isAppData = schema.parseClass.isAppData
        includedBytes = objects.map { _ in 0 }
        try include(from: tables)
    }

    /// Includes the rows that are in the other database, behind webhooks or at the upstream, and returns the result.
    func finished() async throws -> [JSON] {
        var page = self
        while let storage = try await page.prepareNextPass() {
            page = try await storage.readObjects { [page] tables in
                var page = page
                try page.include(from: tables)
                return page
            }
        }
        let rows = try await request.upstream?.including(projection.includes, in: page.rows, for: request) ?? page.rows
        guard projection.reachesIntoIncludes else { return rows }
        return rows.map { .object(projection.selecting(from: $0.object ?? [:])) }
    }

    /// Calls the webhooks that are due, and returns the database in which more can be included, if any.
    private mutating func prepareNextPass() async throws -> (any ObjectStorage)? {
        guard let storages = request.server.classStorages else { return nil }
        guard !idsForTriggers.isEmpty else {
            // The scopes of an API key open one database's classes, so its pointers into the other stay as they are.
            return request.apiKey == nil ? classElsewhere.map(storages.storage(of:)) : nil
        }
        for (parseClass, ids) in exchange(&idsForTriggers, with: [:]) {
            let constraints: JSONObject = ["objectId": ["$in": .array(ids.sorted().map(JSON.string))]]
            let found = try await NestedFind(request: request, storage: storages.appData)
                .rows(of: parseClass, matching: constraints, action: .get)
            for id in ids { rowsFromTriggers[parseClass, default: [:]][id] = .some(nil) }
            for row in found where ids.contains(row.objectId) { rowsFromTriggers[parseClass]?[row.objectId] = row }
        }
        return storages.appData
    }

    /// Returns nil if the class's find triggers have to be called first.
    private mutating func includedRows(_ ids: Set<String>, of parseClass: ParseClass, from tables: any ObjectTables)
        throws -> IncludedRows?
    {
        try tables.schemas.prefetch(parseClass)
        let hasTriggers =
            try parseClass.isAppData && ClassTriggers(on: TriggerClass(parseClass), in: tables).hasFindTriggers
        let schema = try tables.schemas.schema(of: parseClass)
        guard hasTriggers, schema.isDeclared else {
            return try IncludedRows(ids, of: schema, request: request, in: tables)
        }
        let answered = rowsFromTriggers[parseClass] ?? [:]
        let unasked = ids.subtracting(answered.keys)
        guard unasked.isEmpty else {
            idsForTriggers[parseClass, default: []].formUnion(unasked)
            return nil
        }
        return try IncludedRows(ids.compactMap { answered[$0] ?? nil }, of: schema, request: request)
    }

    private mutating func include(from tables: any ObjectTables) throws {
        classElsewhere = nil
        var visited: Set<ArraySlice<String>> = []
        for path in projection.includes {
            for depth in path.indices where visited.insert(path[...depth]).inserted {
                try includeLevel(at: path[...depth], from: tables)
            }
        }
    }

    private mutating func includeLevel(at path: ArraySlice<String>, from tables: any ObjectTables) throws {
        var wanted: [String: Set<String>] = [:]
        for row in rows.indices {
            let searched = rows[row].forEachPointer(at: path) { wanted[$0, default: []].insert($1) }
            try count(searched, in: row)
        }
        var found: [String: IncludedRows] = [:]
        for (className, ids) in wanted {
            // Those of a fixed schema have no permissions that could open them, so a pointer into one stays as it is.
            guard let parseClass = try? ParseClass(name: className), !parseClass.hasFixedSchema else { continue }
            if parseClass.isAppData == tables.holdsAppData {
                found[className] = try includedRows(ids, of: parseClass, from: tables)
            } else {
                classElsewhere = parseClass
            }
        }
        guard !found.isEmpty else { return }
        for row in rows.indices {
            let original = rows[row]
            let replaced = try original.replacingPointers(at: path) { pointer, className, objectId in
                guard let included = found[className] else { return pointer }
                try count(included[objectId]?.bytes ?? 0, in: row)
                return included[objectId]?.json
            }
            rows[row] = replaced ?? original
        }
    }

    private mutating func count(_ bytes: Int, in row: Int) throws(ParseError) {
        let entry = isAppData ? 0 : row
        includedBytes[entry] += bytes
        if isAppData, includedBytes[entry] > request.limits.findReplyBytes {
            throw .pastLimit("The size of the included rows", request.limits.findReplyBytes, "findReplyBytes")
        }
        if !isAppData, includedBytes[entry] > Self.maxIncludedBytesPerInstallation {
            let limit = Self.maxIncludedBytesPerInstallation
            throw ParseError(.pastLimit, "include is past the limit of \(limit) bytes for one row.")
        }
    }
}
