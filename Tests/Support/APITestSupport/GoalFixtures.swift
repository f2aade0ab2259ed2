import ParseCore

/// A goal that adds up the amounts of the event `Paid`.
package func paidGoal(withinSeconds seconds: Int = 3600) -> JSON {
    ["event": "Paid", "withinSeconds": JSON(seconds), "sum": "amount"]
}

/// The event `Paid` of `device(number)`, for `record`.
package func payment(_ amount: JSON, from number: Int, at time: Timestamp? = nil) -> JSON {
    var event: JSONObject = ["name": "Paid", "installationId": "device-\(number)", "dimensions": ["amount": amount]]
    event["at"] = time.map { .string($0.iso) }
    return .object(event)
}

/// A group of a goal's report.
package func goalGroup(devices: Int, converted: Int, sum: JSON) -> JSON {
    ["devices": JSON(devices), "converted": JSON(converted), "sum": sum]
}

extension TestServer {
    /// The positions of those of the installations that are in the push's holdout.
    package func holdout(of pushId: String, among rows: [String]) async throws -> Set<Int> {
        var found: Set<Int> = []
        for (number, row) in rows.enumerated() where try await outcome(pushId, row)["reason"] == "Holdout" {
            found.insert(number)
        }
        return found
    }
}
