import APITestSupport
import ParseCore
import Storage
import Testing

/// Starting and ending config experiments, and what other changes of the config do to one.
@Suite struct ConfigExperimentTests {
    @Test func aFaultyExperimentIsRefusedWithTheCause() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["checkout": "classic", "key": "k"], "masterKeyOnly": ["key": true]])
            let cases: [(JSONObject, Int, String)] = [
                (["parameter": "nothing"], 107, "no parameter"), (["parameter": "key"], 107, "secret"),
                (["parameter": 1], 107, "needs parameter"), (["value": ["__op": "Delete"]], 107, "operator"),
                (["percent": 0], 107, "percent"), (["percent": 50.5], 107, "percent"),
                (["percent": "5"], 107, "percent"),
                (["goal": .null, "guard": .null], 107, "a goal or a guard"), (["goal": "Paid"], 107, "goal must"),
                (["guard": [:]], 107, "guard.event"), (["goal": ["event": "Paid", "sum": "amount"]], 107, "sum"),
                (["where": ["$did": ["event": "Paid"]]], 102, "$did"), (["were": [:]], 107, "were"),
                (["ifVersion": 0], 137, "version 1"),
            ]
            for (fields, code, cause) in cases {
                let reply = try await belfry.master.post("/config/experiments", .checkoutExperiment(fields))
                #expect(reply.code == code && reply.error.contains(cause), "\(fields): \(reply)")
            }
            let master = belfry.master
            let racing = try await atOnce(4) { try await master.post("/config/experiments", .checkoutExperiment()) }
            #expect(racing.map(\.status).sorted() == [201, 409, 409, 409])
            #expect(try await belfry.versionNumbers() == [2, 1])
            try await belfry.master.get("/config/experiments/none").expectRefusal(101, status: 404)
            try await belfry.master.get("/config/experiments?state=done").expectRefusal(102)
        }
    }

    @Test func theHistoryShowsWhatDevicesWereServed() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let id = try await belfry.startExperiment(["author": "ops"])
            let served: JSON = ["objectId": .string(id), "value": "one-tap", "percent": 50]
            expect(
                try await belfry.master.get("/config/versions/2").json,
                has: ["experiments": ["checkout": served], "changed": ["checkout"], "params": ["checkout": "classic"]])
            #expect(
                try await belfry.master.get("/config/diff")["changed"]?["checkout"]?["new"]?["experiment"] == served)
            #expect(try await belfry.readCheckout(as: 0..<40) != [])
            #expect(try await belfry.client.params() == ["checkout": "classic"])
            #expect(try await belfry.master.params() == ["checkout": "classic"])

            for _ in 0..<2 {
                #expect(try await belfry.master.post("/config/experiments/\(id)/stop").json == ["version": 3])
            }
            try await belfry.master.post("/config/experiments/\(id)/ship").expectRefusal(137, status: 409)
            #expect(try await belfry.master.get("/config/versions/3")["experiments"] == nil)
            try await belfry.master.post("/config/rollback", ["to": 2])
            #expect(try await belfry.readCheckout(as: 0..<40) == [])
            expect(
                try await belfry.configExperiment(id),
                has: [
                    "state": "stopped", "endReason": "Stopped", "startVersion": 2, "endVersion": 3, "author": "ops",
                    "definition": .checkoutExperiment(), "winner": .null,
                ])

            let next = try await belfry.startExperiment(["goal": .null])
            let listed = try await belfry.readOnly.get("/config/experiments").results
            #expect(listed.map { $0["objectId"]?.string } == [next, id])
            expect(listed.first, has: ["goal": .null, "guard": ["points": 0, "low": -100, "high": 100]])
            #expect(try await belfry.master.get("/config/experiments?state=stopped").results == [listed[1]])
            #expect(try await belfry.master.get("/config/experiments?skip=1&limit=1").results == [listed[1]])
        }
    }

    @Test(arguments: [false, true])
    func shippingMakesTheValueThePlainOne(removesRules: Bool) async throws {
        try await InProcessServer.run { belfry in
            let rules: JSON = ["checkout": [["percent": 100, "value": "wallet"]]]
            try await belfry.setConfig(["params": ["checkout": "classic"], "rules": rules])
            let id = try await belfry.startExperiment()
            let treated = try await belfry.readCheckout(as: 0..<40)
            let control = try #require((0..<40).first { !treated.contains($0) })
            #expect(treated != [])
            #expect(try await belfry.asDevice("device-\(control)").params() == ["checkout": "wallet"])

            let reply = try await belfry.master.post(
                "/config/experiments/\(id)/ship", ["removeRules": .bool(removesRules)])
            #expect(reply.json == ["version": 3, "rulesKept": removesRules ? 0 : 1])
            #expect(try await belfry.client.params() == ["checkout": "one-tap"])
            #expect(try await belfry.readCheckout(as: 0..<40).count == (removesRules ? 40 : 0))
            expect(try await belfry.configExperiment(id), has: ["state": "shipped", "endReason": "Shipped"])
        }
    }

    private static let hidingChanges: [(JSONObject, String)] = [
        (["params": ["checkout": ["__op": "Delete"]]], "ParameterDeleted"),
        (["params": ["checkout": "classic"], "masterKeyOnly": ["checkout": true]], "MadeSecret"),
    ]

    @Test(arguments: hidingChanges, [false, true])
    func hidingTheParameterStopsItInTheSameVersion(change: (JSONObject, String), isScheduled: Bool) async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let id = try await belfry.startExperiment()
            if isScheduled {
                try await belfry.schedule(change.0, at: belfry.clock.now)
            } else {
                try await belfry.setConfig(.object(change.0))
            }
            try await waitUntil("the change") { try await belfry.client.params() == [:] }
            expect(
                try await belfry.configExperiment(id),
                has: ["state": "stopped", "endReason": .string(change.1), "endVersion": 3])
            for number in 0..<20 {
                #expect(try await belfry.asDevice("device-\(number)").params() == [:])
                #expect(try await belfry.client.evaluate(context: ["targetingKey": "device-\(number)"])["flags"] == [])
            }
            try await belfry.master.post("/config/rollback", ["to": 2])
            #expect(try await belfry.master.get("/config/versions/4")["experiments"] == nil)
        }
    }

    @Test func itOutlastsOtherChangesButNotARollbackToBeforeItsStart() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let id = try await belfry.startExperiment()
            let treated = try await belfry.readCheckout(as: 0..<40)
            try await belfry.setConfig(["params": ["checkout": "basket"]])
            try await belfry.setConfig(["params": ["other": 1]])
            #expect(try await belfry.client.params() == ["checkout": "basket", "other": 1])
            #expect(try await belfry.readCheckout(as: 0..<40) == treated)
            expect(try await belfry.configExperiment(id), has: ["state": "running", "controlChangedInVersion": 3])

            try await belfry.master.post("/config/rollback", ["to": 2])
            #expect(try await belfry.readCheckout(as: 0..<40) == treated)
            try await belfry.master.post("/config/rollback", ["to": 1])
            #expect(try await belfry.readCheckout(as: 0..<40) == [])
            expect(
                try await belfry.configExperiment(id),
                has: ["state": "stopped", "endReason": "ConfigRolledBack", "endVersion": 6])
        }
    }

    @Test func aVersionFromAReleaseWithoutExperimentsStopsIt() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let id = try await belfry.startExperiment()
            let (application, stores) = try belfry.parts()
            try await stores.config.write { store in
                // That release reads these three keys, and writes no others.
                let newest = try #require(try store.find(number: 2)).body
                let known = newest.omitting("experiments")
                #expect(known == (try store.find(number: 1)?.body))
                try store.append(number: 3, body: known, changed: [], author: nil, message: nil)
            }
            try await waitUntil("the experiment to stop") {
                application.wakeWorkers()
                return try await belfry.configExperiment(id)["state"] == "stopped"
            }
            expect(try await belfry.configExperiment(id), has: ["endReason": "Overwritten", "endVersion": 3])
        }
    }

    @Test(arguments: [false, true])
    func theGuardRollsBackHarmAsOneVersion(hasUnevenGroups: Bool) async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let id = try await belfry.startExperiment()
            let (treated, control) = try await enrol(
                treated: hasUnevenGroups ? 40 : 120, control: 120, in: id, on: belfry)

            try await belfry.record("Crash", from: control.prefix(10) + treated.prefix(10))
            try await belfry.settle()
            expect(
                try await belfry.configExperiment(id),
                has: ["state": "running", "unevenGroups": .bool(hasUnevenGroups)])

            try await belfry.withReplica { replica in
                try await belfry.record("Crash", from: treated)
                for server in [belfry, replica] {
                    try await waitUntil("the old value") { try await server.readCheckout(as: treated.prefix(1)) == [] }
                }
            }
            let report = try await belfry.configExperiment(id)
            expect(report, has: ["state": "rolledBack", "endReason": "GuardTripped", "endVersion": 3])
            #expect(report["guard"]?["low"]?.number ?? 0 > 0)
            #expect(try await belfry.versionNumbers() == [3, 2, 1])
            expect(
                try await belfry.master.get("/config/versions/3").json,
                has: ["author": "belfry guard", "params": ["checkout": "classic"], "changed": ["checkout"]])
            try await belfry.master.post("/config/experiments/\(id)/ship").expectRefusal(137, status: 409)
        }
    }

    @Test func aBetterValueWinsAndIsNotRolledBack() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            let id = try await belfry.startExperiment()
            let (treated, control) = try await enrol(treated: 100, control: 100, in: id, on: belfry)
            try await belfry.record("Paid", from: treated)
            try await belfry.record("Crash", from: control)
            try await belfry.settle()
            let report = try await belfry.configExperiment(id)
            expect(report, has: ["state": "running", "winner": "treatment", "unevenGroups": false])
            #expect(report["goal"]?["points"] == 100 && report["guard"]?["points"] == -100)
        }
    }

    /// Has exactly so many devices of each group take part, and returns their numbers.
    private func enrol(treated: Int, control: Int, in id: String, on belfry: InProcessServer) async throws
        -> (treated: [Int], control: [Int])
    {
        // They are not registered yet, so this only shows their groups.
        let drawn = try await belfry.readCheckout(as: 0..<400)
        let groups = (Array(drawn.prefix(treated)), Array((0..<400).filter { !drawn.contains($0) }.prefix(control)))
        belfry.clock.advance(by: .seconds(1))
        try await belfry.seed(0..<400)
        try await belfry.readCheckout(as: groups.0 + groups.1)
        try await belfry.waitForDevices(treated + control, in: id)
        return groups
    }
}
