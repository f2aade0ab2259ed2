import ParseCore
import RegexMatching
import Testing

@testable import Storage

struct SearchTests {
    @Test(arguments: 1...2 as ClosedRange<UInt64>)
    func indexedFindsAgreeWithThePlainEvaluator(seed: UInt64) async throws {
        try await withStorage { storage in
            var data = RandomData(seed: seed)
            try await fill(storage, from: &data)
            let rows = try await storage.allInstallations()
            var indexedFinds = 0
            for round in 0..<80 {
                let constraints = data.constraints()
                let filter = try Filter(constraints)
                let expected = try rows.filter { try filter.matches($0.object) }
                let (keys, usesIndex) = try await scan(storage, filter, pageSize: 1 + data.number(below: 40))
                #expect(keys == expected.map(\.key), "\(constraints)")
                if usesIndex, !keys.isEmpty { indexedFinds += 1 }
                guard round.isMultiple(of: 2) else { continue }
                try await checkSearch(storage, constraints, finds: expected, using: &data)
            }
            #expect(indexedFinds >= 15, "Too few of the queries used an index for this to show anything.")
        }
    }

    /// The list mixes a value that most rows have with values that few or none have, and some rows have several.
    @Test(arguments: [1, 7, 100, 1024]) func aLongListFindsEachOfItsRowsOnceAndInOrder(pageSize: Int) async throws {
        try await withStorage { storage in
            try await storage.insert(
                (0..<600).map { number in
                    let common: [JSON] = (200..<500).contains(number) ? ["common"] : []
                    return Self.row(number, ["channels": .array(["own-\(number)", "team-\(number % 23)"] + common)])
                })
            let channels: [JSON] = (0..<6000).map { "own-\($0 * 3)" } + ["common", "team-1", "team-2", "team-2"]
            let ids: [JSON] = (0..<100).map { "id-\($0 * 7)" }
            let filter = try Filter([
                "$or": [
                    ["channels": ["$in": .array(channels)]], ["installationId": ["$in": .array(ids)]],
                    ["deviceToken": ["$in": ["id-4", "id-599"]]], ["objectId": ["$regex": "^id-51"]],
                ]
            ])
            let expected = try await storage.allInstallations().filter { try filter.matches($0.object) }.map(\.key)
            let (keys, usesIndex) = try await scan(storage, filter, pageSize: pageSize)
            #expect(usesIndex && keys == expected)
        }
    }

    /// An exact index spares reading the rows, so a key that an earlier page has seen must not be trusted.
    @Test func aRowThatLeavesAListBetweenTwoPagesIsNotFound() async throws {
        try await withStorage { storage in
            try await storage.insert((0..<40).map { Self.row($0, ["channels": ["own-\($0)"]]) })
            let filter = try Filter(["channels": ["$in": .array((0..<40).map { "own-\($0)" })]])
            let (started, first) = try await storage.read { tables in
                var scan = try KeyScan(.installation, matching: filter, in: tables)
                let keys = try scan.nextKeys(in: tables, limit: 10)
                return (scan, keys)
            }
            try await storage.write { tables in
                try tables.objects(.installation).edit(key: 30, at: .epoch) { $0["channels"] = ["other"] }
            }
            let rest = try await storage.read { tables in
                var scan = started
                return try scan.nextKeys(in: tables, limit: 100)
            }
            #expect(first + rest == (1...40).filter { $0 != 30 })
        }
    }

    @Test func aScanGoesOnWhenItsIndexIsDropped() async throws {
        try await withStorage { storage in
            try await storage.beginSchemaChange(["indexes": ["byBadge": ["badge": 1]]])
            try await storage.insert((0..<20).map { ParseObject(createdAt: .epoch, fields: ["badge": JSON($0 % 2)]) })
            try await storage.finishSchemaChange()
            let (started, first) = try await storage.read { tables in
                var scan = try KeyScan(.installation, matching: Filter(["badge": 0]), in: tables)
                let keys = try scan.nextKeys(in: tables, limit: 4)
                return (scan, keys)
            }
            try await storage.beginSchemaChange(["indexes": ["byBadge": ["__op": "Delete"]]])
            try await storage.finishSchemaChange()
            let rest = try await storage.read { tables in
                var scan = started
                return try scan.nextKeys(in: tables, limit: 100)
            }
            #expect(started.usesIndex && first + rest == Array(stride(from: 1, to: 20, by: 2)))
        }
    }

    @Test(arguments: ["objectId", "installationId", "deviceToken"])
    func theStartOfAnIdentifierIsFoundByItsIndex(field: String) async throws {
        try await withStorage { storage in
            try await storage.insert((0..<300).reversed().map { Self.row($0) })
            let rows = try await storage.allInstallations()
            for (pattern, count) in [("^id-1", 111), ("^\\Qid-29\\E", 11), ("^id-299", 1), ("^id_", 0)] {
                let filter = try Filter([field: ["$regex": .string(pattern)]])
                let (keys, usesIndex) = try await scan(storage, filter, pageSize: 7)
                #expect(try keys == rows.filter { try filter.matches($0.object) }.map(\.key), "\(pattern)")
                #expect(usesIndex && keys.count == count, "\(pattern)")
            }
        }
    }

    /// The pattern fails on a trap, so a search that reads one throws.
    @Test func aSortedPageReadsNeitherAllOfALargeChannelNorAllRowsForASmallOne() async throws {
        try await withStorage { storage in
            try await storage.insert(
                (0..<3000).map { number in
                    let channels: JSON = number.isMultiple(of: 1000) ? ["all", "few"] : ["all"]
                    let note = number == 1500 ? String(repeating: "a", count: 40) + "!" : "a"
                    return Self.row(number, ["channels": channels, "note": .string(note)])
                })
            func page(of channel: JSON, limit: Int) async throws -> [Int64] {
                let filter = try Filter(["note": ["$regex": "^(a|a)*$"], "channels": channel])
                return try await Self.newest(limit, matching: filter, in: storage)
            }
            #expect(try await page(of: "all", limit: 3) == [3000, 2999, 2998])
            #expect(try await page(of: "few", limit: 51) == [2001, 1001, 1])
            await #expect(throws: ParseError.self) { try await page(of: "all", limit: 3000) }
        }
    }

    @Test func rowsOfOneMomentComeInOneOrderWhateverTheLimit() async throws {
        try await withStorage { storage in
            try await storage.insert(
                (0..<3000).map { ParseObject(createdAt: .epoch, fields: ["channels": [$0 % 5 == 0 ? "a" : "b"]]) })
            let filter = try Filter(["channels": "a"])
            let all = try await Self.newest(1000, matching: filter, in: storage)
            #expect(try await Self.newest(5, matching: filter, in: storage) == Array(all.prefix(5)) && all.count == 600)
        }
    }

    private static func row(_ number: Int, _ fields: JSONObject = [:]) -> ParseObject {
        let time = Timestamp(milliseconds: Int64(number))
        let ids: JSONObject = ["installationId": "id-\(number)", "deviceToken": "id-\(number)"]
        return ParseObject(objectId: "id-\(number)", createdAt: time, updatedAt: time, fields: ids.merging(fields))
    }

    private static func newest(_ limit: Int, matching filter: Filter, in storage: PushStorage) async throws -> [Int64] {
        let ordering = try Query(["order": "-createdAt"], now: .epoch, limits: Limits(), regexEngine: .pcre2).ordering
        let search = Search(storage, externalClasses: nil, limits: Limits())
        return Array(try await search.keys(of: .installation, matching: filter, ordering: ordering, limit: limit))
    }

    /// One index is there from the start and one is built over existing rows; then rows change and go.
    private func fill(_ storage: PushStorage, from data: inout RandomData) async throws {
        try await storage.beginSchemaChange([
            "fields": ["owner": ["type": "Pointer", "targetClass": "_User"]], "indexes": ["byBadge": ["badge": 1]],
        ])
        try await storage.finishSchemaChange()
        try await storage.insert((0..<330).map { _ in data.row() })
        try await storage.beginSchemaChange(["indexes": ["byVersion": ["appVersion": 1]]])
        try await storage.finishSchemaChange()
        let changes = try await storage.allInstallations().map {
            (stored: $0, dice: data.number(below: 10), fields: data.fields(ofDevice: Int($0.key)))
        }
        try await storage.write { tables in
            for (stored, dice, fields) in changes where dice < 4 {
                var object = stored.object
                object.fields = fields
                try dice == 0 ? tables.installations.delete(stored) : tables.installations.update(stored, to: object)
            }
        }
    }

    private func scan(_ storage: PushStorage, _ filter: Filter, pageSize: Int) async throws -> ([Int64], Bool) {
        try await storage.read { tables in
            var scan = try KeyScan(.installation, matching: filter, in: tables)
            var keys = [Int64]()
            while !scan.isFinished { keys += try scan.nextKeys(in: tables, limit: pageSize) }
            return (keys, scan.usesIndex)
        }
    }

    /// Rows that tie may come in any order, so the sort values are compared, not the rows.
    private func checkSearch(
        _ storage: PushStorage, _ constraints: JSON, finds expected: [StoredObject], using data: inout RandomData
    ) async throws {
        let orders: [JSON] = ["", "createdAt", "-createdAt", "objectId", "-objectId", "-badge,appVersion"]
        let order = orders[data.number(below: orders.count)]
        let limit = 1 + data.number(below: 400)
        let ordering = try Query(["order": order], now: .epoch, limits: Limits(), regexEngine: .pcre2).ordering
        let search = Search(storage, externalClasses: nil, limits: Limits())
        let filter = try Filter(constraints)
        let keys = try await search.keys(of: .installation, matching: filter, ordering: ordering, limit: limit)
        let values = Dictionary(uniqueKeysWithValues: expected.map { ($0.key, ordering.sortValues(of: $0.object)) })
        let leaders = Array(values.values.sorted(by: ordering.sorts).prefix(limit))
        #expect(keys.map { values[$0] } == leaders && Set(keys).count == keys.count, "\(constraints) by \(order)")
        #expect(try await search.count(.installation, matching: filter) == expected.count, "\(constraints)")
    }
}
