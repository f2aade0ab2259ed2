import APITestSupport
import ParseCore
import Testing

/// Creating, changing and removing automations.
struct AutomationRouteTests {
    private static let daily: JSON = ["cron": "0 8 * * *"]
    private static let cart: JSON = ["event": "CartAdded"]

    private static let faults: [(trigger: JSON, push: JSONObject, cause: String)] = [
        ("daily", [:], "needs trigger"), ([:], [:], "either cron or event"),
        (["cron": "0 8 * * *", "event": "A"], [:], "either cron or event"),
        (["cron": "0 25 * * *"], [:], "hour"), (["cron": 8], [:], "cron must be a string"),
        (["cron": "0 8 * * *", "tz": "Mars/Olympus"], [:], "Mars/Olympus"),
        (["cron": "0 8 * * *", "once": true], [:], "once does not go with cron"),
        (["event": "A", "tz": "UTC"], [:], "tz does not go with event"),
        (["event": ""], [:], "event must name"), (["event": "$pushSent"], [:], "only counted"),
        (["event": "A", "delay": 1], [:], "delay"), (["event": "A", "delaySeconds": -1], [:], "delaySeconds"),
        (["event": "A", "cooldownSeconds": 1e300], [:], "cooldownSeconds"),
        (["event": "A", "cancelOn": "B"], [:], "cancelOn"), (["event": "A", "cancelOn": ["A"]], [:], "itself"),
        (["event": "A", "where": ["n": ["$gt": 1]]], [:], "no operators"), (["event": "A", "key": 1], [:], "key"),
        (["event": "A", "once": "yes"], [:], "once"), (["event": "A", "source": "phone"], [:], "source"),
        (daily, ["where": .null], "needs channels"), (daily, ["push_time": "2031-01-01T09:00"], "push_time"),
        (daily, ["template": true, "data": ["alert": "{{ event.item }}"]], "has no event"),
        (["cron": "0 8 * * *", "tz": "device"], ["supersede_key": "a"], "supersede_key"),
        (cart, ["template": true, "data": ["alert": "Hi {{ name"]], "{{"), (cart, ["rate": 1], "rate"),
        (cart, ["where": ["$did": ["event": "A", "days": 9000]]], "days"), (cart, ["chanels": ["a"]], "channels"),
        (cart, ["where": .null, "audience_id": "none"], "does not exist"), (cart, ["where": ["a": ["$x": 1]]], "$x"),
    ]

    @Test func aFaultyAutomationIsRefusedWithItsCauseAndChangesNothing() async throws {
        try await InProcessServer.run { belfry in
            let schedule = try await belfry.automate(Self.daily, push: ["where": [:]])
            let event = try await belfry.automate(Self.cart)
            let before = try await belfry.master.get("/automations").json
            for (trigger, push, cause) in Self.faults {
                let standard: JSONObject = ["where": [:], "data": ["alert": "Hi"]]
                let body: JSON = ["trigger": trigger, "push": .object(standard.merging(push))]
                let id = trigger["cron"] == nil ? event : schedule
                for reply in [
                    try await belfry.master.post("/automations", body),
                    try await belfry.master.post("/automations/preview", body),
                    try await belfry.master.put("/automations/\(id)", body),
                ] {
                    reply.expectRefusal(115)
                    #expect(reply.error.contains(cause), "\(body): \(reply)")
                }
            }
            try await belfry.master.put("/automations/\(schedule)", ["trigger": Self.cart]).expectRefusal(115)
            #expect(try await belfry.master.get("/automations").json == before)
            #expect(before["results"]?.array?.map { $0["objectId"]?.string } == [event, schedule])
        }
    }

    @Test func aPutKeepsWhatItLeavesOut() async throws {
        try await InProcessServer.run { belfry in
            let id = try await belfry.automate(Self.cart)
            expect(
                try await belfry.master.put("/automations/\(id)", ["name": "Carts"]).json,
                has: ["name": "Carts", "state": "active", "trigger": Self.cart, "push": ["data": ["alert": "Hi"]]])
            try await belfry.master.put("/automations/\(id)", ["push": ["data": ["alert": "Ho"]]])
            try await belfry.restart()
            expect(try await belfry.automation(id), has: ["name": "Carts", "push": ["data": ["alert": "Ho"]]])
        }
    }

    @Test func aPreviewGivesTheNextRuns() async throws {
        try await InProcessServer.run { belfry in
            belfry.clock.set(to: try #require(Timestamp(iso: "2031-07-04T09:00:00Z")))
            for (zone, first) in [("Europe/Lisbon", "2031-07-05T07:00:00.000Z"), ("device", "2031-07-04T08:00:00.000")]
            {
                let trigger: JSON = ["cron": "0 8 * * *", "tz": .string(zone)]
                let reply = try await belfry.readOnly.post(
                    "/automations/preview", ["trigger": trigger, "push": ["where": [:], "data": ["alert": "Hi"]]])
                #expect(reply["nextRuns"]?.array?.count == 5 && reply["nextRuns"]?.array?.first?.string == first)
            }
            #expect(try await belfry.master.get("/automations").results.isEmpty)
        }
    }

    @Test func aDeletedAutomationSendsNothingAndLeavesNoRow() async throws {
        try await InProcessServer.run { belfry in
            let row = try await belfry.install(device(1))
            let id = try await belfry.automate(["event": "CartAdded", "delaySeconds": 600])
            try await belfry.track("CartAdded", from: 1)
            try await belfry.settle()
            #expect(try await belfry.master.delete("/automations/\(id)").status == 200)
            for path in ["", "/runs", "/installations/\(row)"] {
                try await belfry.master.get("/automations/\(id)\(path)").expectRefusal(101, status: 404)
            }
            try await belfry.master.post("/automations/\(id)/resume").expectRefusal(101, status: 404)
            try await belfry.advance(seconds: 601)
            #expect(try await belfry.master.get("/installations/\(row)/pushes").results.isEmpty)
            for table in ["automation", "automation_device"] {
                #expect(try await belfry.rowCount(table, in: "push") == 0)
            }
        }
    }

    @Test func exportShowsAndErasureRemovesWhatIsKeptOfADevice() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(1..<3)
            let id = try await belfry.automate(
                ["event": "CartAdded", "delaySeconds": 600, "key": "cart"],
                push: ["where": ["installationId": ["$in": ["device-1", "device-2"]]]])
            for number in [1, 2] {
                try await belfry.track("CartAdded", from: number, ["cart": "c\(number)", "item": "Boots"])
            }
            try await belfry.settle()
            let subject: JSON = ["installationIds": ["device-1"]]
            let exported = try await belfry.master.post("/privacy/export", subject).results.first?["automations"]?.array
            expect(exported?.first, has: ["automationId": .string(id), "outcome": "pending"])
            #expect(exported?.first?["waiting"]?.array?.first?["dimensions"]?["item"] == "Boots")

            try await belfry.master.post("/privacy/erase", subject)
            let report = try await belfry.automation(id)
            expect(report, has: ["entered": 2, "waiting": 1, "skipped": ["Deleted": 1]])
            #expect(!report.text.contains("device-1") && report.text.contains("device-2"))
            #expect(try await belfry.rowCount("automation_device", in: "push") == 1)
        }
    }

    @Test func theMetricsCountAutomationsAndWaitingTriggers() async throws {
        try await InProcessServer.run { belfry in
            try await belfry.install(device(1))
            try await belfry.automate(["event": "CartAdded", "delaySeconds": 600])
            try await belfry.master.post("/automations/\(try await belfry.automate(Self.cart))/pause")
            try await belfry.track("CartAdded", from: 1)
            try await belfry.settle()
            let reply = try await belfry.bare.with(["Authorization": "Bearer the-master-key"]).get("/metrics")
            let lines = String(decoding: reply.body, as: UTF8.self).splitBytes(at: "\n")
            for line in [
                #"belfry_automations{state="active"} 1"#, #"belfry_automations{state="paused"} 1"#,
                "belfry_automation_waiting 1", #"belfry_automation_queue_age_seconds{queue="due"} 0"#,
                "belfry_goals 0", "belfry_goal_queue_age_seconds 0",
            ] {
                #expect(lines.contains(line), "\(line)")
            }
        }
    }
}
