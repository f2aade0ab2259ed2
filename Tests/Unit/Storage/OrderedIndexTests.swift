import ParseCore
import RegexMatching
import TestSupport
import Testing

@testable import Storage

struct OrderedIndexTests {
    /// One class in its database.
    private struct Table {
        let parseClass: ParseClass
        let storage: any ObjectStorage
    }

    private static let classNames = ["Post", "_Installation"]
    private static let byScore: JSONObject = [
        "fields": ["score": ["type": "Number"]], "indexes": ["byScore": ["score": 1]],
    ]
    private static let dropByScore: JSONObject = ["indexes": ["byScore": ["__op": "Delete"]]]

    @Test(arguments: zip(classNames, [1, 2] as [UInt64]))
    func indexedFindsAgreeWithThePlainEvaluator(className: String, seed: UInt64) async throws {
        try await withTable(className) { table in
            var data = RandomIndexedData(seed: seed)
            try await fill(table, from: &data)
            let rows = try await allRows(of: table)
            var uses: [String: Int] = [:]
            for round in 0..<230 {
                // A random order seldom leaves the rows in that of their distance.
                let parameters: JSONObject =
                    round < 220 ? ["where": data.constraints(), "order": data.order()] : ["where": data.nearest()]
                let limit = [1, 3, 20, 1000][data.number(below: 4)]
                let path = try await check(
                    parameters, limit: limit, hidesRows: round % 2 == 0, in: table, against: rows)
                for use in path.map(Self.uses(of:)) ?? [] { uses[use, default: 0] += 1 }
            }
            for use in ["range", "order", "merge", "compound", "places", "nearest", "union"] {
                #expect(uses[use, default: 0] >= 1, "No find that had results was answered by: \(use).")
            }
            #expect(uses["range", default: 0] + uses["places", default: 0] >= 60)
            try await expectEntriesFitRows(of: table)
        }
    }

    @Test(arguments: classNames) func anIndexIsUsedOnlyOnceItIsBuiltAndKeepsUpWithWritesMeanwhile(className: String)
        async throws
    {
        try await withTable(className) { table in
            try await change(table, by: ["fields": ["score": ["type": "Number"]]])
            try await insert((0..<1200).map { Self.row(score: $0) }, into: table)
            try await change(table, by: Self.byScore, finishing: false)
            var steps = 0
            while try await table.storage.writeObjects({
                try IndexBuilder(parseClass: table.parseClass, tables: $0).takeStep()
            }) {
                steps += 1
                let isReady = try await table.storage.readObjects {
                    try !$0.schemas.currentVersion(of: table.parseClass).indexes.hasWorkLeft
                }
                try await table.storage.writeObjects { [steps] tables in
                    let objects = tables.objects(table.parseClass)
                    for key in [Int64(steps), Int64(1100 + steps)] {
                        try objects.edit(key: key, at: .epoch) { $0["score"] = -1 }
                        try objects.delete(key: key + 50)
                    }
                    try objects.insert(Self.row(score: -1))
                }
                let search = try await find(["where": ["score": ["$lt": 0]], "order": "score"], limit: 100, in: table)
                #expect(search.keys.count == 3 * steps && Self.usesIndex(search) == isReady)
            }
            #expect(steps >= 4)
            try await expectEntriesFitRows(of: table)
        }
    }

    @Test(arguments: classNames) func anIndexThatIsDeclaredAgainBeforeItIsClearedHasNoStaleEntries(className: String)
        async throws
    {
        try await withTable(className) { table in
            try await change(table, by: Self.byScore)
            try await insert((0..<10).map { Self.row(score: $0) }, into: table)
            try await change(table, by: Self.dropByScore, finishing: false)
            try await table.storage.writeObjects { tables in
                try tables.objects(table.parseClass).edit(key: 1, at: .epoch) { $0["score"] = 99 }
                var schema = try tables.schemas.schema(of: table.parseClass)
                schema.pendingChanges = [:]
                try tables.schemas.save(schema)
            }
            try await change(table, by: Self.byScore)
            try await expectEntriesFitRows(of: table)
            try await change(table, by: ["fields": ["score": ["__op": "Delete"]]])
            #expect(try await storedEntries(of: table).isEmpty)
        }
    }

    @Test(arguments: classNames) func aSearchGoesOnWhenItsIndexIsDropped(className: String) async throws {
        try await withTable(className) { table in
            try await change(table, by: Self.byScore)
            try await insert((0..<1000).map { Self.row(score: $0) }, into: table)
            let query = try Self.query(["order": "-score"], in: table)
            let search = Search(table.storage, externalClasses: nil, limits: Limits())
            let begun = try await search.read {
                try search.begin(table.parseClass, matching: .all([]), ordering: query.ordering, limit: 900, in: $0)
            }
            #expect(Self.usesIndex(begun) && begun.keys.count < 900)
            try await change(table, by: Self.dropByScore)
            #expect(Array(try await search.finish(begun).keys) == Array((101...1000).reversed()))
        }
    }

    @Test func badgesAndRetiredTokensKeepTheEntriesOfInstallations() async throws {
        try await withStorage { storage in
            let table = Table(parseClass: .installation, storage: storage)
            try await change(
                table, by: ["indexes": ["a": ["badge": -1], "b": ["updatedAt": 1], "c": ["deviceToken": 1]]])
            try await storage.write { tables in
                try tables.installations.insert(
                    (0..<6).map { ParseObject(createdAt: .epoch, fields: ["deviceToken": "token\($0)", "badge": 1]) })
                let raised = try tables.installations.page(after: 0, limit: 3).map { stored in
                    var object = stored.object
                    object.fields["badge"] = 2
                    object.updatedAt = Timestamp(milliseconds: 5)
                    return (stored: stored, object: object)
                }
                try tables.installations.updateBadges(raised)
                try tables.installations.retire([DeadToken(key: 6, token: "token5", since: tables.now)])
            }
            #expect(try await storage.allInstallations().last?.object.text("deviceToken") == nil)
            try await expectEntriesFitRows(of: table)
            try await storage.deleteAllInstallations()
            #expect(try await storedEntries(of: table).isEmpty)
        }
    }

    @Test func aPageOfLargeRowsEndsAtAMegabyte() async throws {
        try await withTable("Post") { table in
            let text = JSON.string(String(repeating: "x", count: 400_000))
            for number in 1...8 {
                let fields: JSONObject = ["text": number == 7 ? "" : text]
                try await insert([ParseObject(createdAt: .epoch, fields: fields)], into: table)
            }
            let keys = try await table.storage.readObjects { tables in
                let page = try tables.objects(table.parseClass).readPage(keys: [8, 7, 99, 6, 5, 4, 3])
                return [page.rows.map(\.key), page.unreadKeys]
            }
            #expect(keys == [[8, 7, 6, 5], [4, 3]])
        }
    }

    /// Returns the path that has answered, if the find has any results.
    private func check(
        _ parameters: JSONObject, limit: Int, hidesRows: Bool, in table: Table, against rows: [StoredObject]
    )
        async throws -> AccessPath?
    {
        let query = try Self.query(parameters, in: table)
        let filter = query.constraints.filter(answers: [])
        let visibility: RowVisibility = hidesRows ? .only { $0.fields["isHidden"] != true } : .all
        let search = Search(table.storage, externalClasses: nil, limits: Limits(), policy: { _, _ in visibility })
        let matches = try rows.filter { try visibility.includes($0.object) && filter.matches($0.object) }
        let found = try await search.sorted(table.parseClass, matching: filter, ordering: query.ordering, limit: limit)
        // A find of app data that asks for no order may get that of an index.
        let mayChoose = table.parseClass.isAppData && query.ordering.keys.isEmpty
        let ordering = mayChoose ? try #require(found.scanner.plan.order).ordering : query.ordering
        let expected = Self.sorted(matches, by: ordering, in: table.parseClass).prefix(limit)
        let description: Comment = "\(JSON.object(parameters).text), limit \(limit)"
        #expect(Array(found.keys) == expected.map(\.key), description)
        #expect(found.rows == nil || found.rows == expected.map(\.object), description)
        #expect(try await search.count(table.parseClass, matching: filter) == matches.count, description)
        return matches.isEmpty ? nil : found.scanner.plan.paths[found.scanner.answeringPath]
    }

    /// With ties broken as `docs/indexes.md` says.
    private static func sorted(_ rows: [StoredObject], by ordering: Ordering, in parseClass: ParseClass)
        -> [StoredObject]
    {
        let isByColumn = [["createdAt"], ["objectId"]].contains(ordering.keys.map(\.path.root))
        let isNewestFirst = ordering.keys.last?.isDescending == true && (parseClass.isAppData || isByColumn)
        let oldestFirst = parseClass.isAppData ? rows.sorted { $0.object.createdAt < $1.object.createdAt } : rows
        return (isNewestFirst ? oldestFirst.reversed() : oldestFirst)
            .map { (row: $0, values: ordering.sortValues(of: $0.object)) }
            .sorted { ordering.sorts($0.values, before: $1.values) }.map(\.row)
    }

    private static func uses(of path: AccessPath) -> [String] {
        if case .union = path.source { return ["union"] }
        guard let match = path.matches.first else { return [] }
        guard match.regions.isEmpty else { return path.givesOrder ? ["places", "nearest"] : ["places"] }
        let uses = [
            "order": path.givesOrder, "merge": path.matches.count > 1, "compound": match.narrowingFields.count > 1,
        ]
        return ["range"] + uses.filter(\.value).keys
    }

    private static func usesIndex(_ search: SortedSearch) -> Bool {
        !search.scanner.plan.paths.flatMap(\.matches).isEmpty
    }

    private static func row(score: Int) -> ParseObject {
        ParseObject(createdAt: .epoch, fields: ["score": JSON(score)])
    }

    private static func query(_ parameters: JSONObject, in table: Table) throws -> Query {
        try Query(parameters, in: table.parseClass, now: .epoch, limits: Limits(), regexEngine: .pcre2)
    }

    private func find(_ parameters: JSONObject, limit: Int, in table: Table) async throws -> SortedSearch {
        let query = try Self.query(parameters, in: table)
        return try await Search(table.storage, externalClasses: nil, limits: Limits()).sorted(
            table.parseClass, matching: query.constraints.filter(answers: []), ordering: query.ordering, limit: limit)
    }

    /// Some indexes are there from the start and some are built over rows; then rows change and go.
    private func fill(_ table: Table, from data: inout RandomIndexedData) async throws {
        try await change(table, by: RandomIndexedData.firstChange)
        try await insert((0..<350).map { _ in data.row() }, into: table)
        try await change(table, by: RandomIndexedData.secondChange)
        let changes = try await allRows(of: table).map {
            (stored: $0, dice: data.number(below: 10), fields: data.rowFields(), time: data.time())
        }
        let later = (0..<30).map { _ in data.row() }
        try await table.storage.writeObjects { tables in
            let objects = tables.objects(table.parseClass)
            for (stored, dice, fields, time) in changes where dice < 4 {
                var object = stored.object
                object.fields = dice == 1 ? object.fields : fields
                object.updatedAt = time
                try dice == 0 ? objects.delete(stored) : objects.update(stored, to: object)
            }
            for object in later { try objects.insert(object) }
        }
    }

    private func expectEntriesFitRows(of table: Table) async throws {
        let indexes = try await table.storage.readObjects {
            try $0.schemas.currentVersion(of: table.parseClass).indexes
        }
        var expected: [Int64: Set<IndexKey>] = [:]
        for stored in try await allRows(of: table) {
            for index in indexes.all {
                expected[index.id, default: []].formUnion(index.entries(of: stored.object, rowKey: stored.key))
            }
        }
        let fits = try await storedEntries(of: table) == expected
        #expect(fits && !expected.isEmpty && !indexes.hasWorkLeft)
    }

    private func storedEntries(of table: Table) async throws -> [Int64: Set<IndexKey>] {
        try await table.storage.readObjects { tables in
            var entries: [Int64: Set<IndexKey>] = [:]
            try tables.schemas.connection.forEachRow("SELECT index_id, entry FROM index_entry") {
                entries[$0.int64("index_id"), default: []].insert(IndexKey(bytes: $0.bytes("entry")))
            }
            return entries
        }
    }

    private func allRows(of table: Table) async throws -> [StoredObject] {
        try await table.storage.readObjects { try $0.objects(table.parseClass).page(after: 0, limit: .max) }
    }

    private func insert(_ objects: [ParseObject], into table: Table) async throws {
        _ = try await table.storage.writeObjects { try $0.objects(table.parseClass).insert(objects) }
    }

    private func change(_ table: Table, by body: JSONObject, finishing: Bool = true) async throws {
        try await table.storage.writeObjects { tables in
            var schema = try tables.schemas.schema(of: table.parseClass)
            try schema.change(by: body, limits: Limits())
            try tables.schemas.save(schema)
        }
        if finishing { try await table.storage.finishSchemaChange(of: table.parseClass) }
    }

    private func withTable(_ className: String, _ test: (Table) async throws -> Void) async throws {
        try await withDatabase { location in
            let stores = try await Stores(location, appData: AppDataOptions())
            let parseClass = try ParseClass(name: className)
            let appData: any ObjectStorage = try #require(stores.appData)
            try await test(Table(parseClass: parseClass, storage: parseClass.isAppData ? appData : stores.push))
            await stores.close()
        }
    }
}
