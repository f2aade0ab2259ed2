import ParseModel

/// An event that has been seen, with the dimensions by which it is rolled up.
package struct EventName: Sendable {
    package let id: Int64
    package let name: String
    package let total: Int
    /// Strings, in the order of their bytes.
    package let dimensions: [JSON]
}

package struct EventNameStore {
    let connection: any Connection

    package func find(_ name: String) throws -> EventName? { try select("name = \(name)").first }

    package func all() throws -> [EventName] { try select("name IS NOT NULL ORDER BY name") }

    /// Takes constant time: the event is out of sight at once, and `sweep` removes its rows. False if it is unknown.
    package func delete(_ name: String) throws -> Bool {
        try connection.changes("UPDATE event_name SET name = NULL WHERE name = \(name)") == 1
    }

    /// Removes up to `limit` rows of a deleted event, and returns whether any may be left.
    package func sweep(limit: Int) throws -> Bool {
        guard let id = try connection.integer("SELECT min(id) FROM event_name WHERE name IS NULL") else { return false }
        if try EventStore(connection: connection).remove(where: "name = \(id)", limit: limit) > 0 { return true }
        if try RollupStore(connection: connection).remove(event: id, limit: limit) > 0 { return true }
        try connection.execute("DELETE FROM value_count WHERE event = \(id)")
        try connection.execute("DELETE FROM event_dimension WHERE event = \(id)")
        try connection.execute("DELETE FROM event_name WHERE id = \(id)")
        return true
    }

    private func select(_ condition: SQL) throws -> [EventName] {
        let rows = try connection.rows("SELECT id, name, total FROM event_name WHERE \(condition)") {
            (id: $0.int64(0), name: $0.text(1), total: $0.int(2))
        }
        return try rows.map { id, name, total in
            let sql: SQL = "SELECT dimension FROM event_dimension WHERE event = \(id) ORDER BY dimension"
            return EventName(
                id: id, name: name, total: total, dimensions: try connection.rows(sql) { .string($0.text(0)) })
        }
    }
}

/// Admits the names and dimensions of the events of one transaction, up to their limits.
struct NameBatch {
    typealias Name = (id: Int64, isOther: Bool)

    private let connection: any Connection
    private let limits: Limits
    private var names: [JSON: Name] = [:]
    private var dimensions: [Int64: Set<JSON>] = [:]
    private var additions: [Int64: Int] = [:]
    private var nameCount: Int?

    init(connection: any Connection, limits: Limits) { (self.connection, self.limits) = (connection, limits) }

    /// The name that the event counts under, and those of its dimensions that are rolled up.
    mutating func admit(_ event: Event) throws -> (name: Name, dimensions: JSONObject) {
        let name = try resolve(event.name)
        additions[name.id, default: 0] += event.count
        return (name, try event.dimensions.filter { try admit(dimension: $0.key, of: name.id) })
    }

    func save() throws {
        for (id, count) in additions {
            try connection.execute("UPDATE event_name SET total = total + \(count) WHERE id = \(id)")
        }
    }

    private mutating func resolve(_ text: String) throws -> Name {
        if let name = names[.string(text)] { return name }
        let name: Name
        if let known = try EventNameStore(connection: connection).find(text) {
            name = (known.id, false)
            dimensions[known.id] = Set(known.dimensions)
        } else if try text == Event.other || Event.BuiltIn(rawValue: text) != nil || takePlace() {
            name = (try connection.insert("INSERT INTO event_name (name, total) VALUES (\(text), 0)"), false)
        } else {
            name = (try resolve(Event.other).id, true)
        }
        names[.string(text)] = name
        return name
    }

    private mutating func takePlace() throws -> Bool {
        let count = try nameCount ?? countNames()
        nameCount = count + 1
        return count < limits.eventNames
    }

    private func countNames() throws -> Int {
        let names = try connection.rows("SELECT name FROM event_name WHERE name IS NOT NULL") { $0.text(0) }
        return names.count { $0 != Event.other && Event.BuiltIn(rawValue: $0) == nil }
    }

    private mutating func admit(dimension: String, of event: Int64) throws -> Bool {
        if dimensions[event]?.contains(.string(dimension)) == true { return true }
        let isBuiltIn = Event.isBuiltIn(dimension: dimension)
        // In a rollup, the empty name stands for the total.
        guard !dimension.isEmpty, isBuiltIn || dimensions[event]?.count ?? 0 < limits.eventDimensions else {
            return false
        }
        try connection.execute("INSERT INTO event_dimension VALUES (\(event), \(dimension))")
        dimensions[event, default: []].insert(.string(dimension))
        return true
    }
}
