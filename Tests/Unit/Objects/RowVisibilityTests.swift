import ParseCore
import RegexMatching
import Storage
import TestSupport
import Testing

@testable import Objects

struct RowVisibilityTests {
    private static let ann = Caller(user: ["objectId": "ann"], roles: [])

    /// The orders take the three ways of searching: by key, along an index, and by sorting.
    @Test(arguments: [[:], ["order": "createdAt"], ["order": "number"]] as [JSONObject])
    func hiddenRowsDoNotCountTowardsALimitOrACount(parameters: JSONObject) async throws {
        try await withRows { storage in
            let query = try Query(parameters, now: .epoch, limits: Limits(), regexEngine: .pcre2)
            let search = Self.search(storage, as: Self.ann)
            let filter = try await search.filter(for: query.constraints)
            let keys = try await search.keys(of: .installation, matching: filter, ordering: query.ordering, limit: 3)
            let rows = try await storage.read { try $0.objects(.installation).find(keys: Array(keys)) }
            #expect(rows.map(\.object.objectId) == ["row0", "row1", "row3"])
            #expect(try await search.count(.installation, matching: filter) == 6)
            #expect(try await Self.search(storage, as: .anonymous).count(.installation, matching: filter) == 3)
        }
    }

    @Test func aPointerPermissionShowsOnlyTheRowsThatPointAtTheCaller() async throws {
        try await withRows(permissions: ["count": ["pointerFields": ["owner"]]]) { storage in
            let count = try await Self.search(storage, as: Self.ann).count(.installation, matching: Self.everything())
            #expect(count == 2)
        }
    }

    @Test(arguments: [ParseClass.installation, .audience, .pushStatus])
    func aClosedClassIsRefused(parseClass: ParseClass) async throws {
        try await withRows(permissions: ["get": ["*": true]]) { storage in
            let refusal = ParseError(.forbidden, "Permission denied for action count on class \(parseClass.name).")
            await #expect(throws: refusal) {
                try await Self.search(storage, as: Self.ann).count(parseClass, matching: Self.everything())
            }
        }
    }

    private static func search(_ storage: PushStorage, as caller: Caller) -> Search {
        Search(storage, externalClasses: nil, limits: Limits(), policy: RowVisibility.policy(for: caller))
    }

    private static func everything() throws -> Filter {
        try Where([:], now: .epoch, limits: Limits(), regexEngine: .pcre2).filter(answers: [])
    }

    /// Stores nine rows that are in turn public, Ann's and Bob's. The first three point at Ann as their owner.
    private func withRows(permissions: JSON = .null, _ test: (PushStorage) async throws -> Void) async throws {
        try await withDatabase { location in
            let stores = try await Stores(location)
            try await stores.push.write { tables in
                var schema = Schema(.installation)
                try schema.change(by: ["classLevelPermissions": permissions], limits: Limits())
                try tables.schemas.save(schema)
                let acls: [JSON?] = [nil, ["ann": ["read": true]], ["bob": ["read": true]]]
                for number in 0..<9 {
                    var fields: JSONObject = ["number": JSON(number)]
                    fields["ACL"] = acls[number % 3]
                    if number < 3 { fields["owner"] = JSON(pointerTo: "ann", in: "_User") }
                    let time = Timestamp(milliseconds: Int64(number))
                    try tables.installations.insert(
                        ParseObject(objectId: "row\(number)", createdAt: time, updatedAt: time, fields: fields))
                }
            }
            try await test(stores.push)
            await stores.close()
        }
    }
}
