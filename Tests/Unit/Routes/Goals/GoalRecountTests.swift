import APITestSupport
import ParseCore
import Storage
import TestSupport
import Testing

@testable import Push

/// Holds the goals' reports against a plain recount of random pushes and events.
struct GoalRecountTests {
    private struct Payment {
        let device: Int
        let at: Timestamp
        let cents: Int
        let plan: String
    }

    private struct SentPush {
        let id: String
        let start: Timestamp
        let seconds: Int
        let plan: String?
        let audience: [Int]

        var end: Timestamp { start + .seconds(seconds) }
    }

    /// More than one block of keys, so that some windows share a row and others do not.
    private static let devices = 70

    @Test(arguments: [1, 2] as [UInt64])
    func everyReportAgreesWithARecount(seed: UInt64) async throws {
        var random = SeededRandom(seed: seed)
        try await InProcessServer.run { belfry in
            let rows = try await belfry.seed(0..<Self.devices)
            var pushes: [SentPush] = []
            var payments: [Payment] = []
            for _ in 0..<12 {
                pushes.append(try await push(on: belfry, using: &random))
                // Without settling, the events race with the planner.
                belfry.clock.advance(by: .seconds(random.pick([0, 1, 300, 1200])))
                let new = (0..<60).map { _ in randomPayment(around: pushes, now: belfry.clock.now, using: &random) }
                try await belfry.record(new.map(event))
                payments += new
                if random.number(below: 3) == 0 { try await repeatStoredEvents(on: belfry) }
            }
            try await belfry.advance(seconds: 3600)
            try await repeatStoredEvents(on: belfry)

            var conversions = 0
            for push in pushes {
                let positions = try await belfry.holdout(of: push.id, among: push.audience.map { rows[$0] })
                let holdout = Set(positions.map { push.audience[$0] })
                let goal = try await belfry.report(push.id)["goal"]
                for (name, group) in [("targeted", Set(push.audience).subtracting(holdout)), ("holdout", holdout)] {
                    let counted = payments.filter {
                        group.contains($0.device) && (push.start...push.end).contains($0.at)
                            && $0.plan == push.plan ?? $0.plan
                    }
                    let converted = Set(counted.map(\.device)).count
                    let sum = JSON.number(Double(counted.map(\.cents).reduce(0, +)) / 100)
                    #expect(goal?[name] == goalGroup(devices: group.count, converted: converted, sum: sum))
                    conversions += converted
                }
            }
            #expect(conversions > 100)
        }
    }

    private func push(on belfry: InProcessServer, using random: inout SeededRandom) async throws -> SentPush {
        let audience = Array((0..<Self.devices).shuffled(using: &random).prefix(random.pick([1, 3, 12, Self.devices])))
        let seconds = random.pick([60, 900, 3600])
        let plan = random.pick([nil, "pro"])
        var body: JSONObject = [
            "where": ["installationId": ["$in": .array(audience.map { "device-\($0)" })]],
            "goal": [
                "event": "Paid", "withinSeconds": JSON(seconds), "sum": "amount",
                "where": plan.map { ["plan": .string($0)] } ?? .null,
            ],
            "holdout_percent": random.pick([0, 20, 50]),
        ]
        let pushTime = random.pick([nil, belfry.clock.now + .seconds(299)])
        body["push_time"] = pushTime.map { .string($0.iso) }
        let id = try await belfry.push(body)
        let createdAt = try #require(try await belfry.report(id)["createdAt"]?.string.flatMap(Timestamp.init(iso:)))
        return SentPush(
            id: id, start: max(pushTime ?? createdAt, createdAt), seconds: seconds, plan: plan, audience: audience)
    }

    /// Most lie on an edge of some window, or a millisecond beside it, and so arrive late.
    private func randomPayment(around pushes: [SentPush], now: Timestamp, using random: inout SeededRandom) -> Payment {
        let push = random.pick(pushes)
        let edge = random.pick([push.start, push.end, push.start + .seconds(30), now])
        return Payment(
            device: random.pick(push.audience), at: min(edge + .milliseconds(random.pick([-1, 0, 0, 1])), now),
            cents: random.number(below: 5000) - 500, plan: random.pick(["pro", "free"]))
    }

    private func event(of payment: Payment) -> JSON {
        [
            "name": "Paid", "installationId": "device-\(payment.device)", "at": .string(payment.at.iso),
            "dimensions": ["amount": .number(Double(payment.cents) / 100), "plan": .string(payment.plan)],
        ]
    }

    /// Does what the consumer would if the outbox gave it all its messages again.
    private func repeatStoredEvents(on belfry: InProcessServer) async throws {
        try await belfry.pushStorage().write { tables in
            let keys = Int64(1)...Int64(Self.devices)
            try GoalCounter(tables).count(try keys.flatMap(tables.goalEvents.find(installation:)))
        }
    }
}
