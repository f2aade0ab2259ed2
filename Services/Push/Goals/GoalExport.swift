import ParseCore
import Storage

/// What the goals keep of one installation, for its personal-data export.
enum GoalExport {
    /// Leaves out a key that would be empty.
    static func fields(forInstallation key: Int64, in tables: PushTables) throws -> JSONObject {
        let goals = try measurements(ofInstallation: key, in: tables)
        let events = try events(ofInstallation: key, in: tables)
        var fields = JSONObject()
        if !goals.isEmpty { fields["goals"] = .array(goals) }
        if !events.isEmpty { fields["goalEvents"] = .array(events) }
        return fields
    }

    private static func measurements(ofInstallation key: Int64, in tables: PushTables) throws -> [JSON] {
        let converted = try tables.goalConversions.measurements(of: key)
        let keys = converted.union(try tables.goalMembers.measurements(of: key))
        return try tables.goalMeasurements.find(keys: Array(keys)).sorted { $0.key < $1.key }.map { measurement in
            var json: JSONObject = [
                "goal": measurement.settings["goal"] ?? .null, "converted": .bool(converted.contains(measurement.key)),
            ]
            switch measurement.owner {
            case .campaign(let campaign):
                json["pushId"] = try tables.campaigns.objectId(key: campaign).map(JSON.string)
            case .automation(let automation):
                json["automationId"] = try tables.automations.find(keys: [automation]).first.map {
                    .string($0.objectId)
                }
            }
            return .object(json)
        }
    }

    private static func events(ofInstallation key: Int64, in tables: PushTables) throws -> [JSON] {
        let events = try tables.goalEvents.find(installation: key)
        guard !events.isEmpty else { return [] }
        let names = Dictionary(try tables.goals.tracked().map { ($0.key, $0.definition["event"] ?? .null) }) { $1 }
        return events.map { ["event": names[$0.goal] ?? .null, "at": .string($0.at.iso), "amount": $0.amount.json] }
    }
}
