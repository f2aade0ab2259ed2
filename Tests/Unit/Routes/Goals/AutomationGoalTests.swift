import APITestSupport
import ParseCore
import Testing

/// Goals and holdouts of automations.
struct AutomationGoalTests {
    private static let halfHeldOut: JSONObject = ["where": [:], "goal": paidGoal(), "holdout_percent": 50]

    private func record(_ name: String, from numbers: Range<Int>, on belfry: InProcessServer) async throws {
        try await belfry.record(numbers.map { ["name": .string(name), "installationId": "device-\($0)"] })
        try await belfry.settle()
    }

    private func holdout(of id: String, among rows: [String], on belfry: InProcessServer) async throws -> Set<String> {
        var found: Set<String> = []
        for row in rows where try await belfry.explanation(id, row)["reason"] == "Holdout" { found.insert(row) }
        return found
    }

    /// Expects that every device of both groups has converted, with the same sum.
    private func expectAlike(_ goal: JSON?, devices: Int, heldOut: Int, sumOfEach: Int) {
        for (group, size) in [("targeted", devices - heldOut), ("holdout", heldOut)] {
            #expect(goal?[group] == goalGroup(devices: size, converted: size, sum: JSON(size * sumOfEach)))
        }
    }

    /// The first send finds every targeted token dead. Both groups must still get the same windows.
    @Test func anEventsHoldoutIsFixedAndBothGroupsGetTheSameWindows() async throws {
        try await InProcessServer.run { belfry in
            let rows = try await belfry.seed(0..<60) { ["deviceToken": .string(token($0, prefix: "dead0410"))] }
            try await belfry.install(device(60, ["deviceToken": .null]))
            let id = try await belfry.automate(["event": "Viewed", "delaySeconds": 600], push: Self.halfHeldOut)
            func viewAndPay(_ amount: JSON) async throws {
                try await record("Viewed", from: 0..<61, on: belfry)
                try await belfry.record((0..<61).map { payment(1000, from: $0) })
                try await belfry.advance(seconds: 601)
                try await belfry.record((0..<61).map { payment(amount, from: $0) })
                try await belfry.settle()
            }
            try await viewAndPay(1)
            let heldOut = try await holdout(of: id, among: rows, on: belfry)
            #expect((1..<60).contains(heldOut.count))
            expect(
                try await belfry.automation(id),
                has: [
                    "failed": JSON(60 - heldOut.count), "waiting": 0,
                    "skipped": ["Holdout": JSON(heldOut.count), "NoDeviceToken": 1],
                ])

            // This one falls into the cooldown.
            try await belfry.advance(seconds: 7200)
            try await viewAndPay(10)
            try await belfry.advance(seconds: 86_400)
            try await viewAndPay(100)
            expectAlike(try await belfry.automation(id)["goal"], devices: 60, heldOut: heldOut.count, sumOfEach: 101)
            #expect(try await holdout(of: id, among: rows, on: belfry) == heldOut)
        }
    }

    @Test func theTriggerIsNoConversionAndOnceGivesOneWindow() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<20)
            let id = try await belfry.automate(
                ["event": "Paid", "once": true, "cooldownSeconds": 0], push: Self.halfHeldOut)
            for amount: JSON in [1, 10] {
                try await belfry.record((0..<20).map { payment(amount, from: $0) })
                try await belfry.advance(seconds: 3000)
            }
            try await belfry.record((0..<20).map { payment(100, from: $0) })
            try await belfry.settle()
            let report = try await belfry.automation(id)
            expectAlike(report["goal"], devices: 20, heldOut: 20 - (report["sent"]?.int ?? 0), sumOfEach: 10)
        }
    }

    @Test func anEventInOverlappingWindowsCountsOnceWhicheverIsStoredFirst() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.install(device(1))
            let trigger: JSON = ["event": "Viewed", "delaySeconds": 600, "cooldownSeconds": 0]
            let id = try await belfry.automate(trigger, push: ["goal": paidGoal()])
            try await record("Viewed", from: 1..<2, on: belfry)
            try await belfry.advance(seconds: 601)
            try await record("Viewed", from: 1..<2, on: belfry)
            try await belfry.master.post("/automations/\(id)/pause")
            try await belfry.advance(seconds: 700)
            try await belfry.record([payment(1, from: 1)])
            // The first window is over now, and the second has yet to be stored.
            try await belfry.advance(seconds: 3000)
            try await belfry.record([payment(10, from: 1)])
            try await belfry.settle()
            #expect(try await belfry.automation(id)["goal"]?["targeted"]?["sum"] == 1)
            try await belfry.master.post("/automations/\(id)/resume")
            try await belfry.record([payment(100, from: 1, at: belfry.clock.now - .seconds(2000))])
            try await belfry.settle()
            let report = try await belfry.automation(id)
            #expect(report["sent"] == 2 && report["goal"]?["targeted"] == goalGroup(devices: 1, converted: 1, sum: 111))
        }
    }

    @Test func aSchedulesHoldoutIsFixedAndItsRunsKeepTheDevicesWhoseTokensTheyRetired() async throws {
        try await InProcessServer.run { belfry in
            let rows = try await belfry.seed(0..<60) {
                $0 % 2 == 0 ? ["deviceToken": .string(token($0, prefix: "dead0410"))] : [:]
            }
            belfry.clock.set(to: try #require(Timestamp(iso: "2031-03-01T07:00:00Z")))
            let id = try await belfry.automate(["cron": "0 8 * * *"], push: Self.halfHeldOut)
            var holdouts: [Set<String>] = []
            for seconds in [3601, 86_400] {
                try await belfry.advance(seconds: seconds)
                try await belfry.record((0..<60).map { payment(1, from: $0) })
                holdouts.append(try await holdout(of: id, among: rows, on: belfry))
            }
            try await belfry.settle()
            let heldOut = holdouts[0].count
            #expect(holdouts[1] == holdouts[0] && (1..<60).contains(heldOut))
            let report = try await belfry.automation(id)
            expect(report, has: ["skipped": ["Holdout": JSON(2 * heldOut)], "waiting": 0])
            expectAlike(report["goal"], devices: 60, heldOut: heldOut, sumOfEach: 2)
            let runs = try await belfry.master.get("/automations/\(id)/runs").results
            #expect(runs.count == 2)
            for run in runs { expectAlike(run["goal"], devices: 60, heldOut: heldOut, sumOfEach: 1) }

            let newGoal = Self.halfHeldOut.merging(["data": ["alert": "New"], "goal": paidGoal(withinSeconds: 7200)])
            try await belfry.master.put("/automations/\(id)", ["push": .object(newGoal)])
            try await belfry.advance(seconds: 86_400)
            try await belfry.record((0..<60).map { payment(5, from: $0) })
            try await belfry.settle()
            expectAlike(try await belfry.automation(id)["goal"], devices: 60, heldOut: heldOut, sumOfEach: 5)
        }
    }

    @Test func theResultsOutliveThePushesUntilTheGoalChangesOrTheAutomationIsDeleted() async throws {
        try await InProcessServer.run(settings: ["pushRetentionDays": 0]) { belfry in
            try await belfry.install(device(1))
            let id = try await belfry.automate(["event": "Viewed", "cooldownSeconds": 0], push: ["goal": paidGoal()])
            try await record("Viewed", from: 1..<2, on: belfry)
            belfry.clock.advance(by: .seconds(100))
            try await waitUntil("its push to be removed") { try await belfry.rowCount("campaign", in: "push") == 0 }
            try await belfry.record([payment(5, from: 1)])
            try await belfry.settle()
            func edit(_ goal: JSON) async throws -> JSON? {
                let body: JSON = ["push": ["data": ["alert": "New"], "goal": goal]]
                return try await belfry.master.put("/automations/\(id)", body)["goal"]?["targeted"]
            }
            #expect(try await edit(paidGoal()) == goalGroup(devices: 1, converted: 1, sum: 5))
            #expect(try await edit(paidGoal(withinSeconds: 60)) == goalGroup(devices: 0, converted: 0, sum: 0))

            try await belfry.master.delete("/automations/\(id)")
            try await belfry.advance(seconds: 7200)
            for table in ["goal", "goal_measurement", "goal_result", "goal_member", "goal_conversion"] {
                try await waitUntil("\(table) to be empty") { try await belfry.rowCount(table, in: "push") == 0 }
            }
        }
    }
}
