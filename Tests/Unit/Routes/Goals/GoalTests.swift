import APITestSupport
import ParseCore
import Storage
import Testing

/// Goals and holdouts of pushes.
struct GoalTests {
    private func goal(of pushId: String, on belfry: InProcessServer) async throws -> JSON {
        try await belfry.settle()
        return try #require(try await belfry.report(pushId)["goal"])
    }

    @Test func aPushIsComparedWithItsHoldout() async throws {
        try await InProcessServer.run { belfry in
            let rows = try await belfry.seed(0..<200)
            let id = try await belfry.push(["goal": paidGoal(), "holdout_percent": 25])
            expect(try await belfry.finish(id), has: ["targeted": 150, "sent": 150, "holdout": 50])
            expect(try await goal(of: id, on: belfry), has: ["verdict": "tooFew", "open": true])

            let holdout = try await belfry.holdout(of: id, among: rows)
            let targeted = rows.indices.filter { !holdout.contains($0) }
            let buyers = targeted.prefix(120) + holdout.prefix(5)
            try await belfry.record(buyers.map { payment("0.1", from: $0) })
            try await belfry.record([payment("0.2", from: targeted[0]), payment("free", from: targeted[120])])
            try await belfry.advance(seconds: 3601)
            try await belfry.record([payment(1000, from: targeted[149])])
            let report = try await goal(of: id, on: belfry)
            expect(
                report,
                has: [
                    "definition": paidGoal(), "targeted": goalGroup(devices: 150, converted: 121, sum: 12.2),
                    "holdout": goalGroup(devices: 50, converted: 5, sum: 0.5), "verdict": "better",
                    "extra": ["converted": 106, "sum": 10.7], "open": false,
                ])
            expect(report["lift"], has: ["points": 70.6667])
            #expect(try await belfry.master.get("/push").results.first?["goal"] == report)
            expect(try await belfry.outcome(id, rows[try #require(holdout.first)]), has: ["outcome": "notTargeted"])

            let followUp = try await belfry.deliver(["follow_up": .string(id)])
            #expect(followUp["targeted"] == 150 && followUp["goal"] == nil && followUp["holdout"] == nil)
        }
    }

    @Test func aGoalOrAHoldoutCanStandAlone() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<10)
            let withoutGoal = try await belfry.deliver(["holdout_percent": 30])
            #expect(withoutGoal["targeted"] == 7 && withoutGoal["holdout"] == 3 && withoutGoal["goal"] == nil)

            let id = try await belfry.push(["goal": ["event": "Paid", "where": ["plan": "pro"], "source": "server"]])
            try await belfry.track("Paid", from: 1, ["plan": "pro"])
            try await belfry.record([
                ["name": "Paid", "installationId": "device-2", "dimensions": ["plan": "pro"]],
                ["name": "Paid", "installationId": "unregistered", "dimensions": ["plan": "pro"]], payment(5, from: 3),
            ])
            let report = try await goal(of: id, on: belfry)
            expect(
                report,
                has: [
                    "targeted": goalGroup(devices: 10, converted: 1, sum: 0), "lift": .null, "extra": .null,
                    "holdout": goalGroup(devices: 0, converted: 0, sum: 0), "verdict": "noHoldout",
                ])
            expect(report["definition"], has: ["withinSeconds": 86_400])
        }
    }

    /// The chance that 40 pushes all go the same way is below one in 500 billion.
    @Test func aPushToOneDeviceIsHeldOutByChanceAndAllShareOneGoal() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.install(device(1))
            for seconds in 3600..<3640 {
                try await belfry.push(["goal": paidGoal(withinSeconds: seconds), "holdout_percent": 50])
            }
            try await belfry.record([payment(2, from: 1)])
            try await belfry.settle()
            let reports = try await belfry.master.get("/push").results
            #expect(Set(reports.map { $0["holdout"] }) == [0, 1])
            for report in reports {
                let group = report["holdout"] == 1 ? "holdout" : "targeted"
                #expect(report["goal"]?[group] == goalGroup(devices: 1, converted: 1, sum: 2))
            }
            #expect(try await belfry.rowCount("goal", in: "push") == 1)
        }
    }

    /// Only the live devices pay, whether or not they get a push. Leaving the failed ones out would show a lift.
    @Test func deadTokensStayInTheirGroupAndRetiredOnesAreInNeither() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<1100) { number in
                guard number < 1000 else { return ["deviceToken": .null] }
                return number % 5 == 0 ? ["deviceToken": .string(token(number, prefix: "dead0410"))] : [:]
            }
            let id = try await belfry.push(["where": [:], "goal": paidGoal(), "holdout_percent": 5])
            let failed = try #require(try await belfry.finish(id)["failed"]?.int)
            try await belfry.record((0..<1100).filter { $0 % 5 != 0 }.map { payment(1, from: $0) })
            let report = try await goal(of: id, on: belfry)
            let liveInHoldout = 50 - (200 - failed)
            #expect(report["targeted"] == goalGroup(devices: 950, converted: 950 - failed, sum: JSON(950 - failed)))
            #expect(report["holdout"] == goalGroup(devices: 50, converted: liveInHoldout, sum: JSON(liveInHoldout)))

            let next = try await belfry.deliver(["where": [:], "goal": paidGoal(), "holdout_percent": 5])
            let sizes = ["targeted", "holdout"].compactMap { next["goal"]?[$0]?["devices"]?.int }
            #expect(sizes.reduce(0, +) == 1000 - failed && sizes.first == next["targeted"]?.int)
        }
    }

    @Test func aLocalTimeStartsEachDevicesWindowInBothGroups() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<40) { ["timeZone": $0 < 20 ? "UTC+2" : "UTC-3"] }
            let nine = belfry.clock.now.adding(hours: 20)
            let id = try await belfry.push(["push_time": nine.local, "goal": paidGoal(), "holdout_percent": 50])
            expect(try await goal(of: id, on: belfry), has: ["open": true, "closesAt": .null])
            try await belfry.advance(seconds: 30 * 3600)
            let inTheEast = (0..<40).map { payment(1, from: $0, at: nine.adding(hours: -2)) }
            let inTheWest = (0..<40).map { payment(100, from: $0, at: nine.adding(hours: 4)) }
            try await belfry.record(inTheEast + inTheWest)
            let report = try await goal(of: id, on: belfry)
            expect(report, has: ["open": false, "closesAt": .string(nine.adding(hours: 4).iso)])
            let groups = ["targeted", "holdout"].compactMap { report[$0] }
            #expect(groups.map { $0["converted"] } == [20, 20])
            #expect(groups.compactMap { $0["sum"]?.int }.reduce(0, +) == 2020)
        }
    }

    @Test func anEventCountsThatComesBeforeThePushIsPlanned() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<10)
            let dueAt = belfry.clock.now.adding(hours: 1)
            let id = try await belfry.push(["push_time": .string(dueAt.iso), "goal": paidGoal()])
            try await belfry.record([payment(100, from: 1)])
            try await belfry.pushStorage().write { tables in
                let key = try tables.objects(.pushStatus).requireKey(objectId: id)
                var campaign = try #require(try tables.campaigns.lock(key: key))
                campaign.planAt = dueAt + .seconds(600)
                try tables.campaigns.save(campaign)
            }
            try await belfry.advance(seconds: 3700)
            try await belfry.record([payment(1, from: 1), payment(2, from: 1), payment(4, from: 2)])
            #expect(try await goal(of: id, on: belfry)["targeted"]?["devices"] == 0)
            try await belfry.advance(seconds: 600)
            #expect(try await goal(of: id, on: belfry)["targeted"] == goalGroup(devices: 10, converted: 2, sum: 7))
        }
    }

    @Test func cappedAndCancelledDevicesStayAndAnUnplannedPushIsDueWhenResumed() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<4) { _ in ["timeZone": zoneAtNoon] }
            try await belfry.setPolicy(["caps": [["max": 1, "per": "day"]]])
            try await belfry.deliver()
            let capped = try await belfry.push(["goal": paidGoal()])
            expect(try await belfry.finish(capped), has: ["capped": 4])
            let paused = try await belfry.push([
                "push_time": .string((belfry.clock.now + .seconds(600)).iso), "goal": paidGoal(), "exempt": true,
                "rate": 0.001,
            ])
            try await belfry.master.post("/push/\(paused)/pause")
            try await belfry.advance(seconds: 1200)
            try await belfry.record([payment(1, from: 0, at: belfry.clock.now - .seconds(60))])
            try await belfry.master.post("/push/\(paused)/resume")
            try await belfry.settle()
            #expect(try await belfry.master.post("/push/\(paused)/cancel")["cancelled"]?.int ?? 0 > 0)
            try await belfry.record((0..<4).map { payment(10, from: $0) })
            #expect(try await goal(of: capped, on: belfry)["targeted"] == goalGroup(devices: 4, converted: 4, sum: 41))
            #expect(try await goal(of: paused, on: belfry)["targeted"] == goalGroup(devices: 4, converted: 4, sum: 40))
        }
    }

    @Test func aTestIsWonByItsGoalAndItsLaunchKeepsTheHoldout() async throws {
        try await InProcessServer.run { belfry in
            let rows = try await belfry.seed(0..<200)
            let id = try await belfry.push([
                "experiment": twoArms(percent: 50), "goal": paidGoal(), "holdout_percent": 20,
            ])
            expect(try await belfry.finish(id), has: ["targeted": 80, "holdout": 40])
            var armB: [Int] = []
            for number in rows.indices where try await belfry.outcome(id, rows[number])["arm"] == "b" {
                armB.append(number)
            }
            try await belfry.record(armB.map { payment("2.5", from: $0) })
            #expect(try await goal(of: id, on: belfry)["targeted"] == goalGroup(devices: 80, converted: 40, sum: 100))
            let experiment = try await belfry.report(id)["experiment"]
            expect(experiment, has: ["winner": "b", "measure": "goal", "launchGroup": 80])
            expect(experiment?["a"], has: ["converted": 0, "sum": 0, "conversionRate": 0])
            expect(experiment?["b"], has: ["converted": 40, "sum": 100, "conversionRate": 1, "openRate": 0])

            try await belfry.advance(seconds: 7200)
            let launch = try #require(try await belfry.launch(id, "b").headers["x-parse-push-status-id"])
            expect(try await belfry.finish(launch), has: ["targeted": 80, "sent": 80, "holdout": 40])
            #expect(try await belfry.holdout(of: launch, among: rows) == belfry.holdout(of: id, among: rows))
            try await belfry.record(rows.indices.map { payment(1, from: $0) })
            expect(
                try await goal(of: launch, on: belfry),
                has: [
                    "targeted": goalGroup(devices: 80, converted: 80, sum: 80),
                    "holdout": goalGroup(devices: 40, converted: 40, sum: 40), "verdict": "unclear",
                ])
        }
    }

    @Test func inATestOfTimesEachArmHasItsWindowAndTheHoldoutHasBoth() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<160)
            let first = belfry.clock.now.adding(hours: 1)
            let second = first.adding(hours: 3)
            let arms: JSON = ["a": ["push_time": .string(first.iso)], "b": ["push_time": .string(second.iso)]]
            let id = try await belfry.push(["experiment": arms, "goal": paidGoal(), "holdout_percent": 50])
            try await belfry.advance(seconds: 4 * 3600 + 60)
            try await belfry.record((0..<160).map { payment(1, from: $0, at: first) })
            let inHoldout = try #require(try await goal(of: id, on: belfry)["holdout"]?["converted"]?.int)
            #expect((1..<80).contains(inHoldout))
            let experiment = try await belfry.finish(id)["experiment"]
            #expect(experiment?["a"]?["converted"] == 40 && experiment?["b"]?["converted"] == 0)
            expect(experiment, has: ["winner": .null, "comparableAt": .string(second.adding(hours: 1).iso)])
            try await belfry.advance(seconds: 3600)
            expect(try await belfry.report(id)["experiment"], has: ["winner": "a"])
        }
    }

    @Test func anEditReplacesTheGoalAndOneThatNoPushNeedsIsNoLongerTracked() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<4)
            let later: JSONObject = [
                "channels": ["news"], "data": ["alert": "Hi"],
                "push_time": .string(belfry.clock.now.adding(hours: 5).iso),
            ]
            let id = try await belfry.push(later.merging(["goal": ["event": "Viewed"], "holdout_percent": 50]))
            let edited = try await belfry.master.put("/push/\(id)", .object(later.merging(["goal": paidGoal()])))
            #expect(edited["goal"]?["definition"] == paidGoal() && edited["holdout"] == nil)
            let cancelled = try await belfry.push(later.merging(["goal": ["event": "Shared"]]))
            expect(try await belfry.master.post("/push/\(cancelled)/cancel")["goal"], has: ["open": false])

            try await belfry.advance(seconds: 5 * 3600 + 1)
            let storage = try belfry.pushStorage()
            try await waitUntil("only one goal to be left") {
                try await storage.read { try $0.goals.tracked().map { $0.definition["event"] } } == ["Paid"]
            }
            try await belfry.record([payment(3, from: 0)])
            #expect(try await goal(of: id, on: belfry)["targeted"] == goalGroup(devices: 4, converted: 1, sum: 3))
        }
    }

    @Test func lateEventsCountForThirtyDaysAndThenOnlyTheReportIsLeft() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.install(device(1))
            let id = try await belfry.push(["goal": paidGoal()])
            try await belfry.record([payment(3, from: 1)])
            let before = try await goal(of: id, on: belfry)["targeted"]
            // Ages go by the time that the server has been running, which setting the clock does not add to.
            func age(byDays days: Int) async throws {
                for (table, column) in [
                    ("goal_window", "ends_at"), ("goal_event", "stored_at"), ("goal_measurement", "closes_at"),
                ] {
                    try belfry.database.run(
                        "UPDATE \(table) SET \(column) = \(column) - \(days * 86_400_000)", in: "push")
                }
                try await belfry.advance(seconds: 7200)
            }
            try await age(byDays: 29)
            try await waitUntil("the event to go") { try await belfry.rowCount("goal_event", in: "push") == 0 }
            for table in ["goal", "goal_window"] { #expect(try await belfry.rowCount(table, in: "push") == 1) }
            try await age(byDays: 2)
            for table in ["goal", "goal_window"] {
                try await waitUntil("\(table) to be empty") { try await belfry.rowCount(table, in: "push") == 0 }
            }
            #expect(try await goal(of: id, on: belfry)["targeted"] == before)
        }
    }

    @Test func pastTheLimitOnlyAKnownGoalIsTaken() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.pushStorage().write { tables in
                for number in 0..<500 {
                    _ = try tables.goals.insert(["event": "Event\(number)"], reservedUntil: tables.now.adding(hours: 1))
                }
            }
            try await belfry.push(["goal": ["event": "Event7"]])
            let reply = try await belfry.master.post(
                "/push", ["where": [:], "data": ["alert": "Hi"], "goal": paidGoal()])
            #expect(reply["error"]?.string?.contains("limit of 500") == true, "\(reply)")
            #expect(try await belfry.master.get("/push").results.count == 1)
        }
    }

    @Test func anExportHasADevicesConversionsAndAnErasureLeavesOnlyTheTotals() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.install(device(1, ["userId": "customer-4711"]))
            let id = try await belfry.push(["goal": paidGoal()])
            try await belfry.push(["goal": ["event": "Paid", "where": ["userId": "customer-4711"]]])
            try await belfry.record([payment("9.99", from: 1)])
            let before = try await goal(of: id, on: belfry)
            let subject: JSON = ["where": ["userId": "customer-4711"]]
            let exported = try await belfry.master.post("/privacy/export", subject).results.first
            #expect(exported?["goals"] == [["goal": paidGoal(), "converted": true, "pushId": .string(id)]])
            expect(exported?["goalEvents"]?.array?.first, has: ["event": "Paid", "amount": 9.99])

            try await belfry.master.post("/privacy/erase", subject)
            for table in ["goal_event", "goal_conversion"] {
                #expect(try await belfry.rowCount(table, in: "push") == 0)
            }
            #expect(try await goal(of: id, on: belfry) == before)
            let tracked = try await belfry.pushStorage().read { try $0.goals.tracked().map(\.definition) }
            let stored = try await belfry.master.get("/push").results + tracked.map(JSON.object)
            #expect(!JSON.array(stored).text.contains("customer-4711"))
        }
    }

    @Test func thePreviewCountsTheHoldoutAndWarns() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<100)
            let preview = try await belfry.preview([
                "goal": paidGoal(withinSeconds: 40 * 86_400), "holdout_percent": 20, "experiment": twoArms(percent: 50),
            ])
            expect(
                preview, has: ["targeted": 100, "holdout": 20, "launchGroup": 40, "recommendedHoldoutPercent": .null])
            for words in ["nobody has sent", "holdout gets about 20", "pushRetentionDays", "Each arm gets about 20"] {
                #expect(preview["warnings"]?.text.contains(words) == true, "\(words) in \(preview)")
            }
            #expect(
                try await belfry.preview(["goal": paidGoal(), "rate": 0.01])["warnings"]?.text.contains("At this rate")
                    == true)
            #expect(try await belfry.preview(["holdout_percent": 5])["warnings"]?.text.contains("no goal") == true)
            #expect(try await belfry.rowCount("goal", in: "push") == 0)

            // Where nearly all convert, a few hundred devices are enough.
            try await belfry.seed(100..<400)
            try await belfry.push(["where": ["installationId": "device-1"], "goal": paidGoal()])
            try await belfry.record([payment(1, from: 1)])
            try await belfry.advance(seconds: 3601)
            let advised = try await belfry.preview(["goal": paidGoal(), "experiment": twoArms(percent: .null)])
            #expect((2..<100).contains(advised["recommendedPercent"]?.int ?? 0), "\(advised)")
            #expect((2...50).contains(advised["recommendedHoldoutPercent"]?.int ?? 0), "\(advised)")
        }
    }

    @Test func aFaultyGoalOrHoldoutIsRefused() async throws {
        let faults: [(JSONObject, String)] = [
            (["goal": "Paid"], "goal"), (["goal": [:]], "goal.event"), (["goal": ["event": "$pushSent"]], "goal.event"),
            (["goal": ["event": "Paid", "withinSeconds": 0]], "goal.withinSeconds"),
            (["goal": ["event": "Paid", "withinSeconds": 1e30]], "goal.withinSeconds"),
            (["goal": ["event": "Paid", "within": 5]], "within"), (["goal": ["event": "Paid", "sum": 5]], "goal.sum"),
            (["goal": ["event": "Paid", "where": ["a": ["$gt": 1]]]], "goal.where"),
            (["goal": ["event": "Paid", "source": "phone"]], "goal.source"),
            (["holdout_percent": 100], "holdout_percent"),
            (["holdout_percent": -1], "holdout_percent"), (["holdout_percent": "5"], "holdout_percent"),
        ]
        try await InProcessServer.run { belfry in
            for (fault, cause) in faults {
                let push = JSON.object(fault.merging(["where": [:], "data": ["alert": "Hi"]]))
                for (path, body) in [
                    ("/push", push), ("/automations", ["trigger": ["event": "Viewed"], "push": push]),
                ] {
                    let reply = try await belfry.master.post(path, body)
                    #expect(reply["code"] == 115 && reply["error"]?.string?.contains(cause) == true, "\(reply)")
                }
            }
            #expect(try await belfry.rowCount("goal", in: "push") == 0)
        }
    }
}
