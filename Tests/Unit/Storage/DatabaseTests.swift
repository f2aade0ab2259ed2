import ParseCore
import Platform
import TestSupport
import Testing

@testable import Storage

struct DatabaseTests {
    private let first = Migration(name: "0001") { _ in ["CREATE TABLE note (n BIGINT)"] }

    @Test(arguments: [false, true])
    func aFailingWriteUndoesOnlyItself(exclusively: Bool) async throws {
        try await withNotes { database in
            let acknowledged = await withTaskGroup(of: Int64?.self) { group in
                for number: Int64 in 0..<300 {
                    group.addTask {
                        let body: @Sendable (any Connection) throws -> Int64 = { connection in
                            try connection.execute("INSERT INTO note VALUES (\(number))")
                            if number % 3 == 1 { throw ParseError.notFound }
                            if number % 3 == 2 { try connection.execute("INSERT INTO nowhere VALUES (1)") }
                            return number
                        }
                        return try? await exclusively ? database.writeExclusively(body) : database.write(body)
                    }
                }
                return await group.reduce(into: []) { $0 += [$1].compactMap(\.self) }
            }
            let stored = try await database.read { try $0.integers("SELECT n FROM note ORDER BY n") }
            #expect(stored == Array(stride(from: 0, to: 300, by: 3)) && stored == acknowledged.sorted())
        }
    }

    @Test(.disabled(if: TestDatabase.isPostgres, "The limit is a pragma of SQLite's."))
    func aFullDiskIsAPassingFault() async throws {
        try await withNotes { database in
            try await database.write { try $0.execute("PRAGMA max_page_count = 20") }
            let error = await #expect(throws: StorageError.self) {
                try await database.write { try $0.execute("INSERT INTO note VALUES (zeroblob(1000000))") }
            }
            #expect(error?.kind == .unavailable)
            try await database.write { try $0.execute("INSERT INTO note VALUES (1)") }
            #expect(try await database.read { try $0.integers("SELECT n FROM note") } == [1])
        }
    }

    @Test(.disabled(if: TestDatabase.isPostgres, "The log is SQLite's."))
    func theLogStartsOverWhileWritesGoOn() async throws {
        try await withFolder { folder in
            let definition = DatabaseDefinition(name: "test", migrations: [first], readers: 1, concurrentWriters: 0)
            let database = try await DataLocation.folder(folder).open(definition)
            // The header counts how often the log has started over.
            func restarts() throws -> [UInt8] { try InputFile("\(folder)/test.sqlite-wal").read(16).suffix(4) }
            let before = try restarts()
            var megabytes = 0
            while try restarts() == before, megabytes < 400 {
                try await database.write { try $0.execute("INSERT INTO note VALUES (zeroblob(4000000))") }
                megabytes += 4
            }
            #expect(try restarts() != before)
            #expect(
                try await database.read { try $0.integer("SELECT sum(length(n)) FROM note") } == Int64(megabytes)
                    * 1_000_000)
            await database.close()
        }
    }

    @Test func expressJobsGoFirstButStarveNobody() {
        let queue = JobQueue<Int>(capacity: 13)
        #expect(
            (101...103).allSatisfy { queue.offer($0) } && (1...10).allSatisfy { queue.offer($0, isHighPriority: true) })
        #expect(!queue.offer(11, isHighPriority: true))
        #expect(Array(AnyIterator(queue.takeIfWaiting)) == [1, 2, 3, 4, 101, 5, 6, 7, 8, 102, 9, 10, 103])
    }

    @Test func recipientsAreThoseAskedForWhetherKeysAreDenseOrSparse() async throws {
        try await withStorage { storage in
            try await storage.insert(
                (1...100).map {
                    ParseObject(
                        createdAt: .epoch, fields: ["deviceType": "ios", "deviceToken": $0 == 4 ? "" : "t\($0)"])
                })
            for keys: [Int64] in [[], [7], [2, 3, 4, 6], [1, 4, 50, 100, 101], [99, 100, 101]] {
                let found = try await storage.read { try $0.installations.recipients(keys: keys) }
                #expect(found.map(\.token) == keys.filter { $0 != 4 && $0 <= 100 }.map { "t\($0)" })
                let members = try await storage.read {
                    try $0.installations.members(keys: keys, gateway: { _ in .apns })
                }
                #expect(members.map(\.record.installation) == found.map(\.key))
            }
        }
    }

    @Test func writesThatReadAndThenChangeOneRowLoseNothing() async throws {
        try await withNotes { database in
            try await database.write { try $0.execute("INSERT INTO note VALUES (0)") }
            let raise: @Sendable (any Connection) throws -> Void = { connection in
                let count = try connection.integer("SELECT n FROM note \(connection.forUpdate)") ?? 0
                try connection.execute("UPDATE note SET n = \(count + 1)")
            }
            try await withThrowingDiscardingTaskGroup { group in
                for number in 0..<200 {
                    group.addTask {
                        try await number % 4 == 0 ? database.writeExclusively(raise) : database.write(raise)
                    }
                }
            }
            #expect(try await database.read { try $0.integers("SELECT n FROM note") } == [200])
        }
    }

    @Test func valuesComeBackAsTheyWent() async throws {
        try await withNotes { database in
            let rows: [(Int64?, [UInt8]?)] = [
                (nil, nil), (.min, []), (-1, [0, 0xFF, 0]), (.max, Array(repeating: 7, count: 100_000)),
            ]
            let stored = try await database.write { connection in
                try connection.execute(
                    "CREATE TABLE pair (id \(connection.dialect.serialKey), n BIGINT, b \(connection.dialect.bytes))")
                for (number, bytes) in rows {
                    try connection.execute("INSERT INTO pair (n, b) VALUES (\(number), \(bytes))")
                }
                return try connection.rows("SELECT n, b FROM pair ORDER BY id") {
                    ($0.optionalInt64("n"), $0.isNull("b") ? nil : $0.bytes("b"))
                }
            }
            #expect(stored.map(\.0) == rows.map(\.0) && stored.map(\.1) == rows.map(\.1))
        }
    }

    @Test func manyProcessesCanOpenANewDatabaseAtOnce() async throws {
        try await withDatabase { location in
            try await withThrowingDiscardingTaskGroup { group in
                for _ in 0..<(location.folder == nil ? 8 : 2) { group.addTask { try await Stores(location).close() } }
            }
            #expect(
                try location.connecting(to: .push) { try $0.integer("SELECT count(*) FROM migration") }
                    == Int64(Migration.push.count))
        }
    }

    @Test func migrationsRunOnceAndRefuseNewerData() async throws {
        try await withNotes { database in
            try await database.migrate([first, Migration(name: "0002") { _ in ["INSERT INTO note VALUES (2)"] }])
            let error = await #expect(throws: StorageError.self) { try await database.migrate([first]) }
            #expect(error?.description.contains("newer Belfry") == true)
            #expect(try await database.read { try $0.integers("SELECT n FROM note") } == [2])
        }
    }

    @Test func aFailedMigrationLeavesNothingBehind() async throws {
        try await withNotes { database in
            let broken = Migration(name: "0002") { _ in ["INSERT INTO note VALUES (2)", "NONSENSE"] }
            await #expect(throws: StorageError.self) { try await database.migrate([first, broken]) }
            let notes = try await database.read { try $0.integers("SELECT n FROM note") }
            #expect(notes.isEmpty)
        }
    }

    @Test func rowKeysAreNotReusedEvenAfterARestart() async throws {
        try await withDatabase { location in
            for expected: Int64 in 1...2 {
                try await withStorage(in: location) { storage in
                    try await storage.insert([ParseObject(createdAt: .epoch)])
                    #expect(try await storage.allInstallations().map(\.key) == [expected])
                    try await storage.deleteAllInstallations()
                }
            }
        }
    }

    @Test func anInterruptedSchemaChangeIsFinishedAfterARestart() async throws {
        let rows = (0..<1100).map { ParseObject(createdAt: .epoch, fields: ["old": 1, "badge": JSON($0 % 2)]) }
        try await withDatabase { location in
            try await withStorage(in: location) { storage in
                try await storage.beginSchemaChange(["fields": ["old": ["type": "Number"]]])
                try await storage.insert(rows)
                try await storage.beginSchemaChange([
                    "fields": ["old": ["__op": "Delete"]], "indexes": ["byBadge": ["badge": 1]],
                ])
                #expect(try await odd(in: storage) == (550, usesIndex: false))
            }
            try await withStorage(in: location) { storage in
                try await storage.finishSchemaChange()
                #expect(try await odd(in: storage) == (550, usesIndex: true))
                #expect(try await storage.allInstallations().allSatisfy { $0.object.fields.keys == ["badge"] })
            }
        }
    }

    private func odd(in storage: PushStorage) async throws -> (Int, usesIndex: Bool) {
        let filter = try Filter(["badge": 1])
        return (
            try await Search(storage, externalClasses: nil, limits: Limits()).count(.installation, matching: filter),
            try await storage.read { try KeyScan(.installation, matching: filter, in: $0).usesIndex }
        )
    }

    private func withNotes(_ test: (any Database) async throws -> Void) async throws {
        try await withDatabase { location in
            let database = try await location.open(
                DatabaseDefinition(name: "test", migrations: [first], readers: 2, concurrentWriters: 8))
            try await test(database)
            await database.close()
        }
    }
}
