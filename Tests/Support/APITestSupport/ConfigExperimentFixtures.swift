import ParseCore
import Testing

extension JSON {
    /// An experiment that gives half of the devices `one-tap` as `checkout`, with `fields` laid over it.
    package static func checkoutExperiment(_ fields: JSONObject = [:]) -> JSON {
        let standard: JSONObject = [
            "parameter": "checkout", "value": "one-tap", "percent": 50, "goal": ["event": "Paid"],
            "guard": ["event": "Crash"],
        ]
        return .object(standard.merging(fields))
    }
}

extension TestServer {
    /// Starts `checkoutExperiment(fields)`, and returns its id.
    @discardableResult
    package func startExperiment(_ fields: JSONObject = [:]) async throws -> String {
        let reply = try await master.post("/config/experiments", .checkoutExperiment(fields))
        try #require(reply.status == 201, "\(reply)")
        return try #require(reply["objectId"]?.string)
    }

    package func configExperiment(_ id: String) async throws -> JSON {
        let reply = try await master.get("/config/experiments/\(id)")
        try #require(reply.status == 200, "\(reply)")
        return reply.json
    }

    /// Waits until both groups together have so many devices.
    package func waitForDevices(_ count: Int, in id: String) async throws {
        try await waitUntil("\(count) devices to take part") {
            try await configExperiment(id).total("devices") >= count
        }
    }

    /// Sends an event from each `device(number)`.
    package func record(_ name: String, from numbers: some Sequence<Int>) async throws {
        try await record(numbers.map { ["name": .string(name), "installationId": "device-\($0)"] })
    }

    /// Schedules a change, and returns its id.
    @discardableResult
    package func schedule(_ body: JSONObject, at time: Timestamp) async throws -> String {
        let reply = try await master.post("/config/scheduled", .object(body.merging(["at": .string(time.iso)])))
        try #require(reply.status == 201, "\(reply)")
        return try #require(reply["objectId"]?.string)
    }

    package func scheduledChanges() async throws -> [JSON] { try await master.get("/config/scheduled").results }

    /// Reads the config as each `device(number)`, and returns the numbers of those that get `one-tap`.
    @discardableResult
    package func readCheckout(as numbers: some Sequence<Int>) async throws -> [Int] {
        var treated: [Int] = []
        for number in numbers where try await asDevice("device-\(number)").params()?["checkout"] == "one-tap" {
            treated.append(number)
        }
        return treated
    }
}

extension JSON {
    /// One of the counts in a config experiment's report, for both groups together.
    package func total(_ count: String) -> Int {
        (self["control"]?[count]?.int ?? 0) + (self["treatment"]?[count]?.int ?? 0)
    }
}
