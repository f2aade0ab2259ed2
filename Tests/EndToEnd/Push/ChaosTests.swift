import APITestSupport
import ParseCore
import TestSupport
import Testing

/// Several campaigns run while the gateways and the servers fail in every way that they can.
struct ChaosTests {
    private enum Fault {
        /// Something that the mock gateways do. If it loses answers, every replica may have to repeat sends.
        case gateway(JSON, losesAnswers: Bool)
        /// `kill -9` of one replica, which then starts again.
        case kill
    }

    private static let campaigns = 4
    private static let size = 1500
    private static let window = 100
    private static let pushSettings: JSONObject = [
        "sendWindow": JSON(window), "requestTimeoutMs": 3000, "maxAttempts": 3,
    ]
    private static let expoSettings: JSONObject = ["receiptDelayMs": 500]
    private static let faults: [Fault] = [
        .gateway(["goawayNow": true], losesAnswers: false),
        .gateway(["goawayEvery": 40], losesAnswers: false),
        .gateway(["goawayEvery": 0], losesAnswers: false),
        // A VAPID token is replaced once an hour at most, so `WebPushTests` lets that one expire.
        .gateway(["expireProviderToken": true, "gateway": "apns"], losesAnswers: false),
        .gateway(["expireProviderToken": true, "gateway": "fcm"], losesAnswers: false),
        .gateway(["outageMs": 400, "outageMode": "status"], losesAnswers: false),
        .gateway(["outageMs": 400, "outageMode": "drop"], losesAnswers: true),
        .gateway(["dropConnections": true], losesAnswers: true),
        .gateway(["stallConnections": true], losesAnswers: true),
        .kill,
    ]

    @Test(arguments: [1, 2] as [UInt64])
    func noDeviceIsMissedWhateverFails(seed: UInt64) async throws {
        try await Deployment.run(push: Self.pushSettings, web: [:], expo: Self.expoSettings) { belfry in
            try await runCampaignsThroughFaults(on: belfry, replicaCount: 1, seed: seed)
        }
    }

    @Test(.enabled(if: TestDatabase.isPostgres), arguments: [1, 2] as [UInt64])
    func noDeviceIsMissedByThreeReplicasWithADistantDatabase(seed: UInt64) async throws {
        let belfry = try await Deployment()
        let relay = try await DelayRelay(for: belfry, milliseconds: 2)
        let push = Self.pushSettings.merging(["web": belfry.mock.web(), "expo": belfry.mock.expo(Self.expoSettings)])
        try belfry.configure(settings: ["database": .string(relay.databaseSetting)], push: push)
        try await belfry.start()
        try await runCampaignsThroughFaults(on: belfry, replicaCount: 3, seed: seed)
        withExtendedLifetime(relay) {}
    }

    /// - Parameter replicaCount: How many processes send, the deployment's own included.
    private func runCampaignsThroughFaults(on belfry: Deployment, replicaCount: Int, seed: UInt64) async throws {
        var others: [Replica] = []
        for _ in 1..<replicaCount { others.append(try await startReplica(of: belfry)) }
        let ids = try await startCampaigns(on: belfry)

        var random = SeededRandom(seed: seed)
        var allowedRepeats = 0
        var kills = 0
        for fault in (Self.faults + Self.faults).shuffled(using: &random) {
            try await Task.sleep(for: .milliseconds(Int.random(in: 50...400, using: &random)))
            switch fault {
            case .gateway(let settings, let losesAnswers):
                try await belfry.mock.inject(settings)
                if losesAnswers { allowedRepeats += Self.window * replicaCount }
            case .kill:
                // The first to die is the one that took the campaigns in.
                if kills == 0 || others.isEmpty {
                    try await belfry.restart(signal: 9)
                } else {
                    let victim = others.removeFirst()
                    victim.process.send(signal: 9)
                    try await victim.process.waitForExit()
                    others.append(try await startReplica(of: belfry))
                }
                kills += 1
                allowedRepeats += Self.window
            }
            // Reading a report checks that its counts add up.
            for id in ids { _ = try await belfry.report(id) }
        }

        try await expectEveryDeviceReached(by: ids, on: belfry, allowedRepeats: allowedRepeats)
        for replica in others {
            #expect(replica.process.exitStatus == nil, "A replica died: \(replica.process.errorOutput)")
        }
    }

    private func startReplica(of belfry: Deployment) async throws -> Replica {
        try await Replica("belfry", of: belfry, options: ["serve"])
    }

    private func startCampaigns(on belfry: Deployment) async throws -> [String] {
        try await belfry.seed(0..<Self.campaigns * Self.size) { number in
            let fields: JSONObject =
                switch number % 7 {
                case 0: belfry.mock.browser(token(number))
                case 1: belfry.mock.browser(token(number), http1: true)
                case 2: expoDevice(token(number))
                case 3, 4: ["deviceType": "android"]
                default: [:]
                }
            return fields.merging(["channels": ["c\(number % Self.campaigns)"]])
        }
        try await belfry.mock.inject(["latencyMs": 20, "retryAfterS": 0])
        var ids: [String] = []
        for number in 0..<Self.campaigns {
            let data: JSON = ["alert": "Goal", "badge": "Increment"]
            ids.append(try await belfry.push(["channels": ["c\(number)"], "rate": 200, "data": data]))
        }
        return ids
    }

    private func expectEveryDeviceReached(by ids: [String], on belfry: Deployment, allowedRepeats: Int) async throws {
        let size = JSON(Self.size)
        let devices = Self.campaigns * Self.size
        for id in ids {
            expect(try await belfry.finish(id), has: ["state": "finished", "targeted": size, "sent": size])
        }
        #expect(try await belfry.count(["badge": 1]) == devices)
        let stats = try await belfry.mock.stats()
        expect(stats, has: ["uniqueTokens": JSON(devices), "warnings": [:]])
        for services in [["apns"], ["fcm"], ["web", "webHttp1"], ["expo"]] {
            let repeats = try services.map { try #require(stats[$0]?["duplicates"]?.int) }
            #expect(repeats.reduce(0, +) <= allowedRepeats)
        }
        try await waitUntil("Expo's receipts to be read") {
            let expo = try await belfry.mock.stats()["expo"]
            return try #require(expo?["receiptsGiven"]?.int) >= #require(expo?["uniqueTokens"]?.int)
        }
        try await waitUntil("the sends to be counted") { try await belfry.totals("$pushSent") == ["": devices] }
    }
}
