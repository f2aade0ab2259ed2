import APITestSupport
import Foundation
import ParseCore
import Testing

/// Goals across processes and crashes.
struct GoalReplicaTests {
    private static let devices = 1500

    /// Both replicas take the same messages, and the first round's events race with the planner. They are sent to the
    /// other process as soon as the push is accepted, so that one must know of the goal by then.
    @Test func withTwoReplicasAndKillsEachEventCountsOnce() async throws {
        try await Deployment.run { belfry in
            try await belfry.seed(0..<Self.devices)
            var replica = try await Replica("belfry", of: belfry, options: ["serve"])
            let payments: JSON = ["events": .list(500) { payment("0.1", from: $0 * 3) }]
            try #require(try await replica.master.post("/events", payments).status == 200)
            let id = try await belfry.push(["goal": paidGoal(), "holdout_percent": 20])
            func total(_ field: String) async throws -> Double {
                let goal = try await belfry.report(id)["goal"]
                return ["targeted", "holdout"].compactMap { goal?[$0]?[field]?.number }.reduce(0, +)
            }
            for round in 0..<3 {
                try #require(try await replica.master.post("/events", payments).status == 200)
                if round == 1 { try await waitUntil("some to be counted") { try await total("sum") > 50.05 } }
                replica.process.send(signal: SIGKILL)
                if round == 0 { try await belfry.restart(signal: SIGKILL) }
                replica = try await Replica("belfry", of: belfry, options: ["serve"])
            }
            try await waitUntil("planning to end") { try await belfry.report(id)["planning"] == false }
            try await waitUntil("the outbox to be empty") { try await belfry.rowCount("push_goal_event") == 0 }
            try await waitUntil("every window to be counted") {
                try await belfry.rowCount("goal_window WHERE is_new = 1", in: "push") == 0
            }
            expect(try await belfry.report(id), has: ["targeted": 1200, "holdout": 300])
            #expect(try await total("devices") == Double(Self.devices))
            #expect(try await total("converted") == 500)
            #expect(abs(try await total("sum") - 150) < 0.001)
            withExtendedLifetime(replica) {}
        }
    }
}
