import ParseCore
import Testing

extension TestServer {
    /// Submits a push and returns its id. Unless `body` says otherwise, it is an alert to the channel `news`.
    @discardableResult
    package func push(_ body: JSONObject = [:]) async throws -> String {
        let hasAudience = ["where", "audience_id", "follow_up"].contains { body[$0] != nil }
        let standard: JSONObject =
            hasAudience ? ["data": ["alert": "Hi"]] : ["channels": ["news"], "data": ["alert": "Hi"]]
        let reply = try await master.post("/push", .object(standard.merging(body)))
        return try #require(reply.headers["x-parse-push-status-id"], "\(reply)")
    }

    /// Every report that a test reads is checked to add up.
    package func report(_ pushId: String) async throws -> JSON {
        let report = try await master.get("/push/\(pushId)").json
        let parts = ["sent", "failed", "pending", "cancelled"].compactMap { report[$0]?.int }
        #expect(
            parts.count == 4 && parts.allSatisfy { $0 >= 0 } && report["targeted"]?.int == parts.reduce(0, +),
            "\(report)")
        return report
    }

    /// Waits for the push to end, and returns its report.
    @discardableResult
    package func finish(_ pushId: String, seconds: Int = 120) async throws -> JSON {
        try await eventually("the push to end", seconds: seconds) {
            let report = try await report(pushId)
            return report["endedAt"] == nil ? nil : report
        }
    }

    /// Submits a push and waits for its report.
    @discardableResult
    package func deliver(_ body: JSONObject = [:]) async throws -> JSON { try await finish(try await push(body)) }

    package func status(_ pushId: String) async throws -> JSON {
        try await master.get("/classes/_PushStatus/\(pushId)").json
    }

    package func outcome(_ pushId: String, _ objectId: String) async throws -> JSON {
        try await master.get("/push/\(pushId)/installations/\(objectId)").json
    }
}

extension Timestamp {
    /// As a `push_time` that is read in each device's zone.
    package var local: JSON { .string(String(iso.dropLast())) }

    package func adding(hours: Int) -> Timestamp { self + .seconds(hours * 3600) }
}

extension TestServer {
    package func launch(_ pushId: String, _ arm: JSON) async throws -> Reply {
        try await master.post("/push/\(pushId)/launch", ["arm": arm])
    }

    package func preview(_ body: JSONObject) async throws -> JSON {
        let standard: JSONObject = ["where": [:], "data": ["alert": "Hi"]]
        let reply = try await master.post("/push/preview", .object(standard.merging(body)))
        try #require(reply.status == 200, "\(reply)")
        return reply.json
    }

    /// Waits until the push has settled the device or given it a due time, and returns that time.
    package func dueTime(_ pushId: String, _ row: String) async throws -> JSON? {
        try await eventually("the device's due time") {
            let outcome = try await outcome(pushId, row)
            return outcome["outcome"] == "pending" && outcome["dueAt"] == nil ? nil : outcome
        }["dueAt"]
    }
}

/// An `experiment` whose arms say "A" and "B".
package func twoArms(percent: JSON) -> JSON {
    ["percent": percent, "a": ["data": ["alert": "A"]], "b": ["data": ["alert": "B"]]]
}

extension TestServer {
    package func setPolicy(_ policy: JSON) async throws {
        let reply = try await master.put("/push/policy", policy)
        try #require(reply.status == 200, "\(reply)")
    }
}

/// A zone whose clocks show between 12:00 and 13:00 now, so that no day ends there during a test.
package var zoneAtNoon: JSON { zone(showingHour: 12) }

/// A fixed offset from UTC at which the clocks now show this hour.
package func zone(showingHour hour: Int) -> JSON {
    let offset = (hour - Int(Timestamp.now.seconds / 3600 % 24) + 36) % 24 - 12
    return .string(offset < 0 ? "UTC\(offset)" : "UTC+\(offset)")
}

package func expoToken(_ name: String) -> String { "ExponentPushToken[\(name)]" }

/// The fields that make an installation one of an Expo app.
package func expoDevice(_ name: String) -> JSONObject { ["pushType": "expo", "deviceToken": .string(expoToken(name))] }
