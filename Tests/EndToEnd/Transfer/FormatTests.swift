import APITestSupport
import Foundation
import ParseCore
import TestSupport
import Testing

/// The data that `Tests/Formats/make.py` has left in `Tests/Formats`. Every later release must open it.
struct FormatTests {
    private static let formats = [1, 2]

    @Test(arguments: formats) func everythingIsThere(format: Int) async throws {
        let old = try await OldData(format: format)
        try await old.expectRecordedReplies()
        try await old.belfry.restart()
        try await old.expectRecordedReplies()
        #expect(try await old.belfry.mock.stats()["requests"] == 0)
        // The comparison allows further members, so it would not notice a secret.
        #expect(try await old.belfry.client.get("/config")["params"]?["apiSecret"] == nil)
        var totals = ["AppOpened": 35, "Paid": 6]
        // Later samples also have the events that their automations wait for.
        if format > 1 { totals.merge(["Viewed": 1, "Bought": 1, "Left": 1], uniquingKeysWith: +) }
        #expect(try await old.belfry.eventTotals() == totals)
    }

    @Test(arguments: formats) func thePushesGoOn(format: Int) async throws {
        let old = try await OldData(format: format)
        let belfry = old.belfry
        func takeTokens() async throws -> [JSON] {
            let tokens = try await belfry.mock.deliveries().compactMap { $0["token"]?.string }
            try await belfry.mock.reset()
            return tokens.sorted().map(JSON.string)
        }

        try await belfry.master.post("/push/\(old.push("halfSent"))/resume")
        expect(try await belfry.finish(old.push("halfSent")), has: ["state": "finished", "targeted": 24, "sent": 24])
        #expect(try await takeTokens() == old.record["unsentTokens"]?.array)
        #expect(try await belfry.count(["channels": "news", "badge": 1]) == 24)

        let launch = try await belfry.master.post("/push/\(old.push("experiment"))/launch", ["arm": "b"])
        let launchId = try #require(launch.headers["x-parse-push-status-id"], "\(launch)")
        expect(try await belfry.finish(launchId), has: ["state": "finished", "targeted": 12, "sent": 12])
        #expect(try await takeTokens() == old.record["launchTokens"]?.array)

        expect(try await belfry.deliver(["follow_up": .string(old.push("finished"))]), has: ["sent": 24])
        let cancelled = try await belfry.master.post("/push/\(old.push("scheduled"))/cancel")
        #expect(cancelled["state"] == "cancelled")

        let phone = belfry.client.with(["X-Parse-Installation-Id": "device-2"])
        try await phone.post("/events/AppOpened", ["push_hash": .string(old.push("androidOnly"))])
        try await waitUntil("the open to count") { try await belfry.report(old.push("androidOnly"))["opened"] == 1 }
    }

    @Test(arguments: formats) func itTakesNewWrites(format: Int) async throws {
        let old = try await OldData(format: format)
        let belfry = old.belfry
        let owed = try await old.receiver.waitForCalls(to: "/late", count: 2)
        #expect(Set(owed.compactMap { $0["path"]?.string }) == ["/late/config", "/late/push"])

        let known = try await belfry.client.post("/installations", device(1, ["channels": ["sport"], "level": 77]))
        #expect(known.status == 200, "\(known)")
        let newId = try await belfry.install(device(100, ["level": 77]))
        #expect(try await belfry.count(["level": 77]) == 2)
        #expect(try await belfry.installation(newId)["plan"] == "free")
        _ = try await old.receiver.waitForCalls(to: "/saved", count: 2)
        // The last row was deleted after this push had reached it, and the new one must not inherit its key.
        #expect(try await belfry.master.get("/installations/\(newId)/pushes")["results"] == [])
        #expect(try await belfry.client.post("/installations", device(101, ["level": "high"])).code == 111)
        #expect(try await belfry.client.post("/installations", device(101, ["newColumn": 1])).code == 119)

        let file = try belfry.workspace.write(old.record["deletedImport"]?.text ?? "", to: "again.json")
        let again = try await belfry.workspace.run(["belfry", "import", "--config", "settings.json", file])
        #expect(again.exitStatus == 0, "\(again.errorOutput)")
        #expect(try await belfry.count(["installationId": "imported-and-deleted"]) == 0)

        let rollback = try await belfry.master.post("/config/rollback", ["to": 1])
        // Later samples also have three versions that start and stop experiments.
        #expect(rollback.json == ["version": format > 1 ? 8 : 5])
        #expect(try await belfry.client.get("/config")["params"]?["checkout"] == "classic")

        try await belfry.record([["name": "Paid", "at": "2016-02-03T10:00:00Z", "installationId": "device-1"]])
        #expect(try await belfry.totals("Paid", ["from": "2016-02-01", "to": "2016-03-01"]) == ["": 6])
    }
}

/// A server on a copy of one format's data, with a receiver for its webhooks.
private struct OldData {
    /// No server can have this port, so the stored hooks reach nobody by mistake.
    private static let storedOrigin = "http://127.0.0.1:0"
    /// The one recorded reply that was itself wrong: format 1's release gave an A/B test an interval that holds for a
    /// single look only. The right one is the confidence sequence's, for 2 opens of 6 in each arm.
    private static let interval = (
        wrong: #""low":-43.6361,"high":43.6361"#, right: #""low":-488.0550,"high":488.0550"#
    )

    let belfry: Deployment
    let receiver: Peer
    let record: JSON

    init(format: Int) async throws {
        let folder = "\(Workspace.testsFolder)/Formats/\(format)"
        belfry = try await Deployment()
        receiver = try await Peer(in: belfry.workspace)
        let text = try String(contentsOfFile: "\(folder)/expected.json", encoding: .utf8)
        let corrected = text.replacing(Self.interval.wrong, with: Self.interval.right)
        record = try JSON(parsing: corrected.replacing(Self.storedOrigin, with: receiver.origin))

        try belfry.database.restore(from: "\(folder)/\(TestDatabase.isPostgres ? "postgres.sql" : "sqlite")")
        let origins = "'\(Self.storedOrigin)', '\(receiver.origin)'"
        let url =
            TestDatabase.isPostgres
            ? "convert_to(replace(convert_from(url, 'UTF8'), \(origins)), 'UTF8')"
            : "CAST(replace(url, \(origins)) AS BLOB)"
        try belfry.database.run("UPDATE hook SET url = \(url)", in: "push")
        // An upgrade finds its data in place. With the dump's origin, it would count as restored, and pause its pushes.
        if TestDatabase.isPostgres, format >= 2 {
            for service in ["push", "config"] { try belfry.database.run("DELETE FROM storage_origin", in: service) }
        }
        try belfry.configure(settings: ["pushRetentionDays": 36_500, "eventRetentionDays": 36_500])
        try await belfry.start()
        // The data holds an open and some counts that are still on their way between the services.
        try await waitUntil("the stored open to count") { [belfry] in
            try await belfry.totals("$pushOpened", ["from": "2016-03-01", "to": "2016-03-02"]) == ["": 5]
        }
    }

    func push(_ name: String) -> String { record["pushes"]?[name]?.string ?? "" }

    func expectRecordedReplies() async throws {
        let replies = try #require(record["replies"]?.array)
        try #require(!replies.isEmpty)
        for recorded in replies {
            let path = try #require(recorded["path"]?.string)
            let caller = recorded["installationId"]?.string.map { belfry.client.with(["X-Parse-Installation-Id": $0]) }
            let reply = try await (caller ?? belfry.master).get(path)
            let lines = try reply.body.split(separator: UInt8(ascii: "\n")).map { try JSON(parsing: Array($0)) }
            let missing = differences(from: try #require(recorded["lines"]), in: .array(lines))
            #expect(reply.status == 200 && missing.isEmpty, "\(path): \(reply.status) \(missing.prefix(10))")
        }
    }

    /// An object may have gained members; all else must be equal.
    private func differences(from expected: JSON, in actual: JSON?, at place: String = "") -> [String] {
        if let members = expected.object, actual?.object != nil {
            return members.flatMap { differences(from: $1, in: actual?[$0], at: "\(place).\($0)") }
        }
        if let items = expected.array, let found = actual?.array, items.count == found.count {
            return items.indices.flatMap { differences(from: items[$0], in: found[$0], at: "\(place)[\($0)]") }
        }
        return expected == actual ? [] : ["\(place) is \(actual?.text ?? "missing"), and was \(expected.text)"]
    }
}
