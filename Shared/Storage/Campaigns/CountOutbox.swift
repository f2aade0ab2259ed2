import ParseModel

/// The counts of sends and opens that analytics has yet to get. Each commits with the slots that it counts.
package struct CountOutbox {
    private struct Group: Hashable {
        let deviceType: DeviceType
        let arm: Arm?
        let minute: Int
    }

    let connection: any Connection

    /// Adds one row for the slots of each device type, arm and minute, which is all that reports tell apart.
    package func add(_ event: Event.BuiltIn, push: String, for slots: [(slot: Slot, at: Timestamp)]) throws {
        var groups: [Group: (at: Timestamp, count: Int)] = [:]
        for (slot, at) in slots {
            let group = Group(deviceType: slot.deviceType, arm: slot.arm, minute: Span.minute.period(of: at))
            groups[group, default: (at, 0)].count += 1
        }
        for (group, (at, count)) in groups {
            try connection.execute(
                """
                INSERT INTO count_outbox (event, push, device_type, arm, at, count)
                VALUES (\(event.rawValue), \(push), \(group.deviceType.rawValue), \(group.arm?.rawValue ?? 0), \(at), \(count))
                """)
        }
    }

    /// Keys are never reused, so a row has the same event id each time that it is read, and no other row has it.
    package func oldest(limit: Int) throws -> [(key: Int64, event: Event)] {
        let sql: SQL =
            "SELECT id, event, push, device_type, arm, at, count FROM count_outbox ORDER BY id LIMIT \(limit)"
        return try connection.rows(sql) { row in
            guard let name = Event.BuiltIn(rawValue: row.text(1)), let deviceType = DeviceType(rawValue: row.int(3))
            else { throw StorageError(.failed, "A stored count is damaged.") }
            let (key, push) = (row.int64(0), row.text(2))
            var dimensions: JSONObject = ["push": .string(push), Event.deviceTypeDimension: .string(deviceType.name)]
            dimensions["arm"] = Arm(rawValue: row.int(4)).map { .string($0.name) }
            return (
                key,
                Event(counting: name, count: row.int(6), at: row.time(5), dimensions: dimensions, id: "\(push)-\(key)")
            )
        }
    }

    package func delete(keys: [Int64]) throws {
        try connection.execute("DELETE FROM count_outbox WHERE id IN \(list: keys)")
    }
}
