import APITestSupport
import Foundation
import ParseCore
import Platform
import TestSupport
import Testing

@Suite(
    .disabled(if: TestDatabase.isPostgres, "The disk is not Belfry's."),
    .enabled("This user may not mount a tmpfs in a namespace of its own.") { try await SmallDisk.canBeMounted() })
struct FullDiskTests {
    @Test func eventsGiveWayAtTheReserve() async throws {
        try await SmallDisk.run(megabytes: 210) { belfry, disk in
            try await belfry.expectPhonesToBeServed()
            try await disk.fill(megabytes: 11)
            let refusal = try await belfry.client.post("/events/AppOpened")
            #expect(refusal.status == 503 && refusal.code == 100 && refusal.error.contains("diskReserveMegabytes"))
            let readiness = try await belfry.bare.get("/readyz")
            #expect(readiness.status == 200 && readiness.json == ["status": "degraded", "refusing": ["clientEvents"]])
            try await belfry.install(device(1))
            #expect(try await belfry.deliver()["sent"] == 1)
            #expect(try await belfry.setConfig(["params": ["open": true]]) == 1)
        }
    }

    @Test func writesAreRefusedUntilThereIsRoomAndNoneThatWasTakenIsLost() async throws {
        try await SmallDisk.run(megabytes: 16, limits: ["diskReserveMegabytes": 1]) { belfry, disk in
            try await belfry.setConfig(["params": ["open": true]])
            let writers: [@Sendable (Int) async throws -> Reply] = [
                { try await belfry.client.post("/installations", device($0)) },
                { try await belfry.client.post("/events/Tick", ["dimensions": ["n": JSON($0)]]) },
                { try await belfry.master.put("/config", ["params": ["n": JSON($0)]]) },
            ]
            let taken = Locked([0, 0, 0])
            try await withThrowingDiscardingTaskGroup { group in
                for (kind, write) in writers.enumerated() {
                    group.addTask {
                        let refusal = try await eventually("a write to be refused") { () -> Reply? in
                            let reply = try await write(taken.current[kind])
                            guard reply.status < 300 else { return reply }
                            taken.withLock { $0[kind] += 1 }
                            return nil
                        }
                        refusal.expectRefusal(100, status: 503)
                    }
                }
                try await waitUntil("some writes") { taken.current.allSatisfy { $0 >= 10 } }
                try await disk.fill()
            }
            let counts = taken.current
            #expect(try await belfry.client.params() == ["open": true, "n": JSON(counts[2] - 1)])
            #expect(try await belfry.count() == counts[0])

            try disk.makeRoom()
            for (kind, write) in writers.enumerated() { #expect(try await write(counts[kind]).status < 300) }
            try await belfry.stop(signal: SIGKILL)
            try await belfry.start(under: disk.launcher)
            #expect(try await belfry.count() == counts[0] + 1)
            #expect(try await belfry.eventTotals() == ["Tick": counts[1] + 1])
            #expect(try await belfry.versionNumbers().first == counts[2] + 2)
        }
    }

    @Test func clientsCannotFillTheDisk() async throws {
        try await SmallDisk.run(megabytes: 24) { belfry, _ in
            var ids: [String] = []
            let refusal = try await eventually("a save to be refused") { () -> Reply? in
                for _ in 0..<50 {
                    let reply = try await belfry.client.post(
                        "/installations", device(ids.count, ["note": .filler(100_000)]))
                    guard let id = reply["objectId"]?.string else { return reply }
                    ids.append(id)
                }
                return nil
            }
            refusal.expectRefusal(100, status: 503)
            try await belfry.bare.get("/readyz").expectRefusal(100, status: 503)
            #expect(try await belfry.master.post("/installations", device(9000, ["channels": ["vip"]])).status == 201)
            #expect(try await belfry.deliver(["channels": ["vip"]])["sent"] == 1)
            #expect(try await belfry.setConfig(["params": ["open": true]]) == 1)
            #expect(try await belfry.master.delete("/installations/\(ids[0])").status == 200)
            #expect(try await belfry.master.delete("/purge/_Installation").status == 200)
            #expect(try await belfry.count() == 0)
        }
    }

    @Test func theMasterCanDeleteOnADiskThatSomethingElseHasFilled() async throws {
        try await SmallDisk.run(megabytes: 32) { belfry, disk in
            let ids = try await belfry.seed(0..<200)
            // A stop empties the write-ahead log, so that from here on every commit needs more of the disk.
            try await belfry.stop()
            try await belfry.start(under: disk.launcher)
            try await disk.fill()
            try await belfry.bare.get("/readyz").expectRefusal(100, status: 503)
            #expect(try await belfry.master.delete("/installations/\(ids[0])").status == 200)
            #expect(try await belfry.master.delete("/purge/_Installation").status == 200)
            #expect(try await belfry.count() == 0)
            try disk.makeRoom()
            #expect(try await belfry.bare.get("/readyz").status == 200)
        }
    }

    @Test func aServerThatWasStoppedStartsOnAFullDisk() async throws {
        try await SmallDisk.run(megabytes: 16) { belfry, disk in
            try await belfry.setConfig(["params": ["open": true]])
            try await belfry.stop()
            try await disk.fill()
            try await belfry.start(under: disk.launcher)
            #expect(try await belfry.client.params() == ["open": true])
        }
    }

    @Test(arguments: [nil, SIGKILL, SIGTERM])
    func aPushGoesOnOnceThereIsRoom(restartBy signal: Int32?) async throws {
        try await SmallDisk.run(megabytes: 32) { belfry, disk in
            try await belfry.setConfig(["params": ["open": true]])
            try await belfry.seed(0..<3000)
            // A stop empties the write-ahead log, so that from here on every commit needs more of the disk.
            try await belfry.stop()
            try await belfry.start(under: disk.launcher)
            let id = try await belfry.push(["rate": 150, "data": ["alert": "Hi", "badge": "Increment"]])
            try await belfry.mock.waitForAccepted(100)
            try await disk.fill()
            try await waitUntil("the push to meet the full disk") { belfry.log.contains("disk is full") }
            // A small write may still fit where a failed one has been.
            try await waitUntil("another push to be refused") {
                try await belfry.master.post("/push", ["channels": ["nobody"], "data": ["alert": "Hi"]]).code == 100
            }
            #expect(try await belfry.report(id)["endedAt"] == nil)
            if let signal {
                try await belfry.stop(signal: signal)
                try await belfry.start(under: disk.launcher)
            }
            #expect(try await belfry.client.params() == ["open": true])

            try disk.makeRoom()
            expect(try await belfry.finish(id), has: ["state": "finished", "sent": 3000])
            #expect(try await belfry.mock.stats()["uniqueTokens"] == 3000)
            #expect(try await belfry.count(["badge": 1]) == 3000)
        }
    }
}

extension SmallDisk {
    /// Runs `test` against a server whose data is on a new disk.
    fileprivate static func run(
        megabytes: Int, limits: JSON = [:], _ test: (Deployment, SmallDisk) async throws -> Void
    )
        async throws
    {
        try await Deployment.run { belfry in
            let disk = try #require(try await SmallDisk(megabytes: megabytes, in: belfry.workspace.folder))
            try await belfry.stop()
            try belfry.configure(settings: ["database": "\(disk.folder)/data", "limits": limits])
            try await belfry.start(under: disk.launcher)
            try await test(belfry, disk)
        }
    }
}
