import ClientDriver
import Platform
import Testing

/// Two client processes edit at random, while their networks fail and they are killed. The seed fixes what they do, but
/// not the timing.
struct ModelTests {
    @Test(arguments: seeds(1, 2)) func theServerGetsEveryWriteOnceAndInOrder(seed: UInt64) async throws {
        try await TestApp.run { app in try await play(seed: seed, on: app) { _ in } }
    }

    @Test func theModelNoticesDoubledWrites() async throws {
        try await TestApp.run { app in
            try await withKnownIssue("Without its key, a repeat is another write.") {
                try await play(seed: 1, steps: 30, on: app) { proxy in
                    proxy.stripsKeys.withLock { $0 = true }
                    proxy.setForWrites(.dropReply)
                }
            } matching: {
                if case .expectationFailed = $0.kind { true } else { false }
            }
        }
    }

    private func play(
        seed: UInt64, steps: Int = 80, on app: TestApp, prepare: @escaping @Sendable (FaultyProxy) -> Void
    )
        async throws
    {
        for name in ModelledDevice.sharedNames {
            try await app.master("POST", "/classes/Item", #"{"name":"\#(name)"}"#)
        }
        let ana = try await ModelledDevice("ana", seed: seed, app: app)
        let ben = try await ModelledDevice("ben", seed: ~seed, app: app)
        @Sendable func run(_ device: ModelledDevice) async throws -> ModelledDevice {
            var device = device
            prepare(device.proxy)
            for _ in 0..<steps { try await device.step() }
            device.proxy.set(nil)
            return device
        }
        async let first = run(ana)
        let devices = [try await run(ben), try await first]

        let isDeleted = devices.contains { $0.rows["sharedUntilDeleted"] == nil }
        for device in devices {
            let setAside = try await device.process.run(.drain).setAside
            #expect(setAside.allSatisfy { isDeleted && $0.code == 101 }, "\(setAside)")
        }
        let rows = try await app.items()
        let sharedNames = ModelledDevice.sharedNames.dropLast(isDeleted ? 1 : 0)
        #expect(rows.map(\.name) == (devices.flatMap(\.ownRows).map(\.name) + sharedNames).sorted())
        for row in rows where sharedNames.contains(row.name) { expectMerged(row, from: devices) }
        for device in devices {
            #expect(rows.filter { $0.name.hasPrefix(device.name) } == device.ownRows)
            expectOrder(of: device)
            #expect(try await app.total(of: device.name) == device.eventCount)
            try await device.process.run(.refresh)
            #expect(try await device.process.run(.inspect).rows == rows)
        }
    }

    /// Operators from both devices add up, and a field that both have set has the last value of one of them.
    private func expectMerged(_ row: Row, from devices: [ModelledDevice]) {
        let parts = devices.map { $0.withoutDeletedTargets($0.rows[row.name] ?? Row(name: row.name)) }
        #expect(row.count ?? 0 == parts.compactMap(\.count).reduce(0, +))
        #expect(row.friends == Set(parts.flatMap(\.friends)))
        for field in [\Row.note, \.parent, \.file] where row[keyPath: field] != nil {
            #expect(parts.contains { $0[keyPath: field] == row[keyPath: field] }, "\(row)")
        }
        #expect(row.file != nil || parts.allSatisfy { $0.file == nil })
        for (device, part) in zip(devices, parts) {
            #expect((row.log ?? []).filter { $0.hasPrefix(device.name) } == part.log ?? [])
            #expect((row.tags ?? []).filter { $0.hasPrefix(device.name) } == part.tags ?? [])
        }
    }

    /// The logs show the order within a row. What the server has answered shows it across rows, and shows the files.
    private func expectOrder(of device: ModelledDevice) {
        let successes = device.proxy.answered.current.filter(\.isSuccess)
        let entries = device.saves.filter { $0.row != "sharedUntilDeleted" }.map(\.entry)
        let positions = entries.compactMap { entry in successes.firstIndex { $0.request.text.contains(entry) } }
        #expect(positions.count == entries.count && positions == positions.sorted())
        let uploads = successes.filter { $0.request.lines[0].contains("/files/") }
        let names = Set(uploads.compactMap { $0.reply.firstMatch(of: /"name":"(.*?)"/)?.1 })
        #expect(names.count == Set(uploads.map(\.request.body)).count)
    }
}
