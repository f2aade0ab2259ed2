import APITestSupport
import BelfryClient
import ClientDriver
import Foundation
import Platform
import Testing

/// What can happen to the file in which the queued writes are.
struct StoreTests {
    enum Damage: CaseIterable {
        case truncated, emptied, garbage, foreign, newer
        case emptiedBesideLog, missingBesideLog

        /// A client that is killed leaves its last writes in the write-ahead log.
        var needsKill: Bool { self == .emptiedBesideLog || self == .missingBesideLog }

        func apply(to file: URL) throws {
            var bytes = try Data(contentsOf: file)
            switch self {
            case .truncated: bytes = bytes.prefix(bytes.count / 2)
            case .emptied, .emptiedBesideLog: bytes = Data()
            case .garbage: bytes = Data(repeating: 0xA5, count: bytes.count)
            // SQLite's header has the application's id at byte 68, and its version of the format at byte 60.
            case .foreign: bytes[68] += 1
            case .newer: bytes[63] += 1
            case .missingBesideLog: return try FileManager.default.removeItem(at: file)
            }
            try bytes.write(to: file)
        }
    }

    private static let samples = URL(fileURLWithPath: #filePath + "/../../Formats/Client").standardized

    @Test(arguments: Damage.allCases) func aStoreThatCannotBeUsedIsRefusedAndLeftAsItIs(damage: Damage) async throws {
        try await TestApp.run { app in
            let file = try await queueWrites(on: app, endsByKill: damage.needsKill)
            let sound = try Data(contentsOf: file)
            try damage.apply(to: file)
            let damaged = try? Data(contentsOf: file)
            let error = try #require(throws: BelfryError.self) { try app.client() }
            #expect(error.kind == (damage == .newer ? .newerStore : .damagedStore))
            #expect(error.message.contains(file.path))
            #expect((try? Data(contentsOf: file)) == damaged)

            try sound.write(to: file)
            try await app.client().waitForPendingWrites()
            #expect(try await app.items().map(\.name) == ["a", "b", "c"])
        }
    }

    /// A damaged page shows only once it is read, so this tries each one that holds an item or its write.
    @Test func aBadPageIsReportedAndNoWriteIsDroppedOrDoubled() async throws {
        try await TestApp.run { app in
            let file = try await queueWrites(on: app, endsByKill: false)
            let sound = try Data(contentsOf: file)
            let pages = stride(from: 0, to: sound.count, by: 4096).map { $0..<$0 + 4096 }
                .filter { sound[$0].range(of: Data(#""name":"b""#.utf8)) != nil }
            #expect(pages.count == 2)
            for page in pages {
                var bytes = try Data(contentsOf: file)
                let original = bytes[page]
                bytes.replaceSubrange(page, with: Data(repeating: 0xA5, count: page.count))
                try bytes.write(to: file)
                let client = try app.client()
                #expect(await failure { try await client.waitForPendingWrites() } == .damagedStore)
                #expect(await failure { try await client.saveEventually(Record(Item(name: "d"))) } == .damagedStore)
                await client.close()
                bytes = try Data(contentsOf: file)
                bytes.replaceSubrange(page, with: original)
                try bytes.write(to: file)
            }
            try await app.client().waitForPendingWrites()
            #expect(try await app.items().map(\.name) == ["a", "b", "c"])
        }
    }

    @Test(.enabled("This user may not mount a tmpfs in a namespace of its own.") { try await SmallDisk.canBeMounted() })
    func aFullDiskRefusesNewWritesAndKeepsTheQueuedOnes() async throws {
        try await TestApp.run { app in
            let disk = try #require(try await SmallDisk(megabytes: 8, in: app.folder))
            let proxy = try app.proxy(.holdReply)
            func launch(_ name: String = "phone") async throws -> ClientProcess {
                try await ClientProcess(
                    url: proxy.url, store: "\(disk.folder)/\(name)", in: app.folder, launcher: disk.launcher)
            }
            var phone = try await launch()
            try await phone.run(.create(name: "a", edits: [.increment(by: 1)]))
            try await phone.run(.update(name: "a", edits: [.increment(by: 1)]))
            try await phone.run(.create(name: "b", edits: []))
            try await waitUntil("the first commit") { !proxy.answered.current.isEmpty }

            try await disk.fill()
            proxy.set(nil)
            #expect(await failure { try await phone.run(.create(name: "refused", edits: [])) } == .diskFull)
            #expect(await failure { try await phone.run(.signUp(name: "ana")) } == .diskFull)
            #expect(await failure { try await phone.run(.drain) } == .diskFull)
            #expect(try await phone.run(.find(from: .pins)).rows.map(\.count) == [2, nil])
            #expect(await failure { try await launch("tablet") } == .diskFull)
            try await phone.kill()
            phone = try await launch()
            #expect(try await phone.run(.find(from: .pins)).rows.map(\.count) == [2, nil])

            try disk.makeRoom()
            try await phone.run(.create(name: "c", edits: []))
            #expect(try await phone.run(.drain).setAside == [])
            let rows = try await app.items()
            #expect(rows.map(\.name) == ["a", "b", "c"] && rows.map(\.count) == [2, nil, nil])
            try await launch("tablet").run(.create(name: "d", edits: []))
        }
    }

    /// `Tests/Formats/Client/make.sh` says what is in a sample.
    @Test(arguments: [1]) func aKeptSampleOpensAndDrains(format: Int) async throws {
        try await TestApp.run(settings: #""fileUpload": {"enableForPublic": true},"#) { app in
            try FileManager.default.copyItem(atPath: "\(Self.samples.path)/\(format)", toPath: "\(app.folder)/phone")
            let proxy = try app.proxy(.cut)
            let client = try app.client(through: proxy) { $0.now = { Date(timeIntervalSince1970: 1_767_312_000) } }
            let items = Query<Item>().order(by: \.name).include(\.parent).limit(1000)
            #expect(try await client.currentUser()?.username == "ana")
            #expect(try await client.find(items, from: .pins()).map(\.name) == ["hers"])
            #expect(try await client.pendingWrites().last?.body.contains("hers") == true)
            try await client.logOut()

            let kinds: [PendingWrite.Kind] = [.upload, .create, .create, .update, .event, .update]
            #expect(try await client.pendingWrites().map(\.kind) == kinds)
            for source in [Source.pins(label: "items"), .cache()] {
                let found = try await client.find(items, from: source)
                #expect(found.map(\.name) == ["child", "new parent", "saved"])
                #expect(found.map(\.count) == [3, nil, 6] && found.first?.parent?.record?.name == "new parent")
            }
            let saved = try #require(try await client.first(items.filter { $0.name == "saved" }, from: .pins()))
            #expect(try await client.fetch(Pointer<Item>(id: saved.id), from: .pins()).objectId == saved.objectId)
            #expect(saved.objectId != nil && saved.objectId != saved.id)

            // This server is not the one that made the sample, and so lacks the row of the last write.
            proxy.set(nil)
            try await waitUntil("the queue to drain") { try await client.pendingWrites().map(\.failure?.code) == [101] }
            #expect(proxy.answered.current.contains { $0.request.lines[0].contains("/Item/\(saved.objectId ?? "") ") })
            var child = Row(name: "child")
            child.count = 3
            child.parent = "new parent"
            child.file = "A queued file"
            #expect(try await app.items() == [child, Row(name: "new parent")])
        }
    }

    /// Leaves three creates in the queue, and returns the store's file.
    private func queueWrites(on app: TestApp, endsByKill: Bool) async throws -> URL {
        let proxy = try app.proxy(.cut)
        let phone = try await app.process(through: proxy)
        for name in ["a", "b", "c"] { try await phone.run(.create(name: name, edits: [])) }
        try await phone.kill()
        if !endsByKill { await (try app.client(through: proxy)).close() }
        return URL(fileURLWithPath: "\(app.folder)/phone/belfry.sqlite")
    }
}
