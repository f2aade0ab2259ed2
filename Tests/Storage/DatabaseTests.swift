import ParseModel
import TestSupport
import Testing

@testable import Storage

struct DatabaseTests {
    private let first = Migration(name: "0001") { _ in ["CREATE TABLE note (n BIGINT)"] }

    @Test func aFailingWriteUndoesOnlyItself() async throws {
        try await withDatabase { database in
            let acknowledged = await withTaskGroup(of: Int64?.self) { group in
                for number: Int64 in 0..<300 {
                    group.addTask {
                        try? await database.write { connection in
                            try connection.execute("INSERT INTO note VALUES (\(number))")
                            if number % 3 == 1 { throw ParseError.notFound }
                            if number % 3 == 2 { try connection.execute("INSERT INTO nowhere VALUES (1)") }
                            return number
                        }
                    }
                }
                return await group.reduce(into: []) { $0 += [$1].compactMap(\.self) }
            }
            let stored = try await database.read { try $0.integers("SELECT n FROM note ORDER BY n") }
            #expect(stored == Array(stride(from: 0, to: 300, by: 3)) && stored == acknowledged.sorted())
        }
    }

    @Test func aFullDiskIsAPassingFault() async throws {
        try await withDatabase { database in
            try await database.write { _ = try $0.execute("PRAGMA max_page_count = 20") }
            let error = await #expect(throws: StorageError.self) {
                try await database.write { try $0.execute("INSERT INTO note VALUES (zeroblob(1000000))") }
            }
            #expect(error?.kind == .unavailable)
            try await database.write { _ = try $0.execute("INSERT INTO note VALUES (1)") }
            #expect(try await database.read { try $0.integers("SELECT n FROM note") } == [1])
        }
    }

    @Test func migrationsRunOnceAndRefuseNewerData() async throws {
        try await withDatabase { database in
            try await database.migrate([first, Migration(name: "0002") { _ in ["INSERT INTO note VALUES (2)"] }])
            let error = await #expect(throws: StorageError.self) { try await database.migrate([first]) }
            #expect(error?.description.contains("newer Belfry") == true)
            #expect(try await database.read { try $0.integers("SELECT n FROM note") } == [2])
        }
    }

    @Test func aFailedMigrationLeavesNothingBehind() async throws {
        try await withDatabase { database in
            let broken = Migration(name: "0002") { _ in ["INSERT INTO note VALUES (2)", "NONSENSE"] }
            await #expect(throws: StorageError.self) { try await database.migrate([first, broken]) }
            let notes = try await database.read { try $0.integers("SELECT n FROM note") }
            #expect(notes.isEmpty)
        }
    }

    @Test func rowKeysAreNotReusedEvenAfterARestart() async throws {
        try await withFolder { folder in
            for expected: Int64 in 1...2 {
                try await withStorage(in: folder) { storage in
                    try await storage.insert([ParseObject(createdAt: .epoch)])
                    #expect(try await storage.allInstallations().map(\.key) == [expected])
                    try await storage.deleteAllInstallations()
                }
            }
        }
    }

    @Test func anInterruptedSchemaChangeIsFinishedAfterARestart() async throws {
        let rows = (0..<1100).map { ParseObject(createdAt: .epoch, fields: ["old": 1, "badge": JSON($0 % 2)]) }
        try await withFolder { folder in
            try await withStorage(in: folder) { storage in
                try await storage.beginSchemaChange(["fields": ["old": ["type": "Number"]]])
                try await storage.insert(rows)
                try await storage.beginSchemaChange([
                    "fields": ["old": ["__op": "Delete"]], "indexes": ["byBadge": ["badge": 1]],
                ])
                #expect(try await odd(in: storage) == (550, usesIndex: false))
            }
            try await withStorage(in: folder) { storage in
                try await storage.finishSchemaChange()
                #expect(try await odd(in: storage) == (550, usesIndex: true))
                #expect(try await storage.allInstallations().allSatisfy { $0.object.fields.keys == ["badge"] })
            }
        }
    }

    private func odd(in storage: PushStorage) async throws -> (Int, usesIndex: Bool) {
        let filter = try Filter(["badge": 1])
        return (
            try await Search(storage, upstream: nil, limits: Limits()).count(.installation, matching: filter),
            try await storage.read { try KeyScan(.installation, matching: filter, in: $0).usesIndex }
        )
    }

    private func withDatabase(_ test: (SQLiteDatabase) async throws -> Void) async throws {
        try await withFolder { folder in
            let database = try SQLiteDatabase(path: "\(folder)/test.sqlite")
            try await database.migrate([first])
            try await test(database)
            await database.close()
        }
    }
}
