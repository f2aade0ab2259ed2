import APITestSupport
import ConfigModel
import ParseCore
import Storage
import TestSupport
import Testing

/// Who takes part in a config experiment, and which of their events count.
@Suite struct ExperimentCountingTests {
    /// Reads and events come in any order, events late and repeated, and the server restarts with reads in memory.
    @Test(arguments: [1, 2] as [UInt64])
    func theCountsAgreeWithAPlainRecount(seed: UInt64) async throws {
        try await withExperiment(["percent": 30, "guard": ["event": "Crash", "where": ["fatal": "yes"]]], devices: 40) {
            belfry, id in
            var random = SeededRandom(seed: seed)
            let start = belfry.clock.now
            // A read happens in some hour, and an event on the half hour, so the running clock cannot reorder them.
            var firstReadHours: [Int: Int] = [:]
            var events: [(number: Int, count: String, halfHourBefore: Int)] = []
            for hour in 1...6 {
                belfry.clock.set(to: start + .seconds(3600 * hour))
                for _ in 0..<60 {
                    let number = random.number(below: 45)
                    if random.number(below: 4) == 0 {
                        try await belfry.readCheckout(as: [number])
                        firstReadHours[number] = firstReadHours[number] ?? hour
                        continue
                    }
                    let (name, fatal) = random.pick([
                        ("Paid", "no"), ("Crash", "yes"), ("Crash", "no"), ("Other", "yes"),
                    ])
                    let before = 1 + random.number(below: hour)
                    let at = start + .seconds(3600 * before - 1800)
                    try await belfry.track(name, from: number, at: at, ["fatal": .string(fatal)])
                    if name == "Paid" { events.append((number, "converted", before)) }
                    if name == "Crash", fatal == "yes" { events.append((number, "guarded", before)) }
                }
                if hour == 3 { try await belfry.restart() }
            }
            try await belfry.settleExperiments()

            let report = try await belfry.configExperiment(id)
            for group in ["control", "treatment"] {
                let members = firstReadHours.filter {
                    $0.key < 40 && Self.group(of: $0.key, in: id, percent: 30) == group
                }
                var expected: JSONObject = ["devices": JSON(members.count)]
                for count in ["converted", "guarded"] {
                    let counted = members.filter { number, hour in
                        events.contains { $0.number == number && $0.count == count && $0.halfHourBefore > hour }
                    }
                    expected[count] = JSON(counted.count)
                }
                #expect(report[group] == .object(expected))
            }
            let history = try #require(report["history"]?.array)
            #expect(history.count >= 2)
            for key in ["control", "treatment", "goal", "guard"] { #expect(history.last?[key] == report[key]) }
        }
    }

    @Test func everyWayOfReadingCountsARegisteredDevice() async throws {
        try await withExperiment(devices: 8) { belfry, id in
            try await belfry.setConfig(["params": ["other": 1]])
            // Another id in the same group is served the same bytes.
            let twin = try #require((100..<200).first { Self.group(of: $0, in: id) == Self.group(of: 0, in: id) })
            let tag = try #require(try await belfry.asDevice("device-\(twin)").get("/config").headers["etag"])
            #expect(try await belfry.asDevice("device-0").with(["If-None-Match": tag]).get("/config").status == 304)
            _ = try await belfry.asDevice("DEVICE-1").params()
            _ = try await belfry.client.evaluate(context: ["targetingKey": "device-2"])
            _ = try await belfry.master.evaluate("checkout", context: ["targetingKey": "device-3"])
            // None of these gives a device the parameter's value for it.
            _ = try await belfry.client.evaluate("other", context: ["targetingKey": "device-4"])
            _ = try await belfry.master.with(["X-Parse-Installation-Id": "device-5"]).params()
            _ = try await belfry.master.get("/config/explain?installationId=device-6")
            try await belfry.asDevice("DEVICE-1").post("/events/Paid")
            try await belfry.settleExperiments()

            for number in 0..<8 {
                let explained = try await explain(number, on: belfry)
                #expect(explained?["group"]?.string == Self.group(of: number, in: id))
                #expect(explained?["reason"] == (number < 4 ? nil : "NoReadYet"), "\(number)")
                #expect(explained?["converted"] == .bool(number == 1))
            }
            #expect(try await explain(twin, on: belfry)?["reason"] == "NotRegistered")
            #expect(try await belfry.configExperiment(id).total("devices") == 4)

            let treated = try #require((100..<200).first { Self.group(of: $0, in: id) == "treatment" })
            expect(
                try await belfry.client.evaluate("checkout", context: ["targetingKey": "device-\(treated)"]).json,
                has: ["value": "one-tap", "reason": "SPLIT", "variant": "treatment"])
        }
    }

    @Test func anEventCountsFromTheVeryTimeOfTheFirstReadAfterRegistering() async throws {
        try await withExperiment(["goal": ["event": "Paid", "source": "server"]], devices: 0) { belfry, id in
            try await belfry.readCheckout(as: [0, 1])
            belfry.clock.advance(by: .seconds(10))
            try await belfry.seed(0..<2)
            try await belfry.readCheckout(as: [0])
            try await belfry.settleExperiments()
            let readAt = try #require(
                try await explain(0, on: belfry)?["firstReadAt"]?.string.flatMap(Timestamp.init(iso:)))
            func pay(at time: Timestamp) async throws -> JSON {
                try await belfry.record([["name": "Paid", "installationId": "device-0", "at": .string(time.iso)]])
                try await belfry.settle()
                return try await belfry.configExperiment(id)
            }
            try await belfry.track("Paid", from: 0)
            #expect(try await pay(at: readAt - .milliseconds(1)).total("converted") == 0)
            let report = try await pay(at: readAt)
            #expect(report.total("converted") == 1 && report.total("devices") == 1)
        }
    }

    @Test func whereNarrowsBothGroupsAndADeviceStaysInItsGroup() async throws {
        try await withExperiment(["where": ["channels": "beta"]], devices: 0) { belfry, id in
            let objectIds = try await belfry.seed(0..<60) { $0 < 30 ? ["channels": ["beta"]] : [:] }
            let treated = (0..<30).filter { Self.group(of: $0, in: id) == "treatment" }
            #expect(try await belfry.readCheckout(as: 0..<70) == treated)
            try await belfry.settleExperiments()
            expect(
                try await explain(30, on: belfry),
                has: ["group": .null, "reason": "DoesNotMatch", "excludedBy": ["channels": "beta"]])
            #expect(try await explain(69, on: belfry)?["reason"] == "NoInstallation")

            for objectId in objectIds.prefix(30) {
                try await belfry.client.put("/installations/\(objectId)", ["channels": []])
            }
            #expect(try await belfry.readCheckout(as: 0..<70) == treated)
            let first = try #require(treated.first)
            let context: JSON = ["targetingKey": "device-\(first)", "channels": []]
            #expect(try await belfry.client.evaluate("checkout", context: context)["value"] == "one-tap")
            #expect(try await explain(first, on: belfry)?["group"] == "treatment")
            try await belfry.record("Paid", from: 0..<70)
            try await belfry.settleExperiments()
            let report = try await belfry.configExperiment(id)
            #expect(report.total("devices") == 30 && report.total("converted") == 30)
            #expect(report["treatment"]?["devices"]?.int == treated.count)
        }
    }

    @Test func anEndedExperimentKeepsItsFiguresAndLaterForgetsItsDevices() async throws {
        try await withExperiment(devices: 4) { belfry, id in
            try await belfry.readCheckout(as: 0..<3)
            try await belfry.record("Paid", from: [0])
            try await belfry.master.post("/config/experiments/\(id)/stop")
            belfry.clock.advance(by: .seconds(10))
            try await belfry.readCheckout(as: [3])
            try await belfry.record("Paid", from: 0..<4)
            try await belfry.settleExperiments()
            let report = try await belfry.configExperiment(id)
            #expect(report.total("devices") == 3 && report.total("converted") == 1)

            #expect(try await belfry.rowCount("config_participant", in: "config") == 3)
            try await belfry.advance(seconds: 31 * 86_400)
            try await waitUntil("the devices to go") {
                try await belfry.rowCount("config_participant", in: "config") == 0
            }
            #expect(try await belfry.configExperiment(id) == report)
        }
    }

    @Test func aPersonsPartIsExportedAndErased() async throws {
        let both: JSON = ["installationId": ["$in": ["device-0", "device-1"]]]
        try await withExperiment(["where": both], devices: 2) { belfry, id in
            let rules: JSON = ["banner": [["where": ["installationId": "device-0"], "value": 2]]]
            try await belfry.schedule(["params": ["banner": 1], "rules": rules], at: belfry.clock.now + .seconds(3600))
            try await belfry.readCheckout(as: 0..<2)
            try await belfry.record("Paid", from: [0])
            try await belfry.settleExperiments()
            let person: JSON = ["installationIds": ["device-0"]]
            let exported = try await belfry.master.post("/privacy/export", person).results.first
            let entry = exported?["configExperiments"]?.array?.first
            expect(entry, has: ["objectId": .string(id), "parameter": "checkout", "lastGuardAt": .null])
            #expect(entry?["group"]?.string == Self.group(of: 0, in: id))
            #expect(entry?["firstReadAt"]?.string != nil && entry?["lastGoalAt"]?.string != nil)

            #expect(try await belfry.master.post("/privacy/erase", person)["configRules"] == ["banner", "checkout"])
            #expect(try await belfry.rowCount("config_participant", in: "config") == 1)
            #expect(try await belfry.configExperiment(id).total("converted") == 1)
        }
    }

    private func withExperiment(
        _ fields: JSONObject = [:], devices: Int, _ test: (InProcessServer, String) async throws -> Void
    ) async throws {
        try await InProcessServer.run { belfry in
            try await belfry.seed(0..<devices)
            try await belfry.setConfig(["params": ["checkout": "classic"]])
            try await test(belfry, try await belfry.startExperiment(fields))
        }
    }

    private func explain(_ number: Int, on belfry: InProcessServer) async throws -> JSON? {
        try await belfry.master.get("/config/explain?installationId=device-\(number)")["params"]?["checkout"]?[
            "experiment"]
    }

    private static func group(of number: Int, in id: String, percent: Double = 50) -> String? {
        ExperimentDraw(objectId: id, percent: percent).group(of: "device-\(number)")
            .map { $0 == .treatment ? "treatment" : "control" }
    }
}

extension InProcessServer {
    /// Also waits for the config reads that are still in memory.
    fileprivate func settleExperiments() async throws {
        let scraper = bare.with(["Authorization": "Bearer the-master-key"])
        try await waitUntil("the reads to be stored") {
            String(decoding: try await scraper.get("/metrics").body, as: UTF8.self)
                .contains("\nbelfry_config_reads_waiting 0\n")
        }
        try await settle()
    }
}
