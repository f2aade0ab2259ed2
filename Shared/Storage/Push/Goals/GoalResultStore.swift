import ParseCore

/// Reads and writes what each group of a measurement has done.
package struct GoalResultStore {
    /// By the measurement's key, and then by group.
    package typealias Results = [Int64: [GoalGroup: GoalResult]]

    let connection: any Connection

    /// Makes other writes that count events wait. It guards the results, the conversions, the stored events, and whether
    /// a window is new. No send or save takes it.
    package func lock() throws { try connection.lock([LockName("goal results")]) }

    package func find(measurements keys: [Int64]) throws -> Results {
        var results = Results()
        _ = try connection.rows(where: "measurement", isAnyOf: keys, type: .integer) { isWanted in
            "SELECT measurement, device_group, converted, amount FROM goal_result WHERE \(isWanted)"
        } decode: { row in
            guard let group = GoalGroup(rawValue: row.int("device_group")) else { return }
            var result = GoalResult()
            result.converted = row.int("converted")
            result.sum = Amount(stored: row.text("amount")) ?? .zero
            results[row.int64("measurement"), default: [:]][group] = result
        }
        return results
    }

    package func add(_ changes: Results) throws {
        let stored = try find(measurements: Array(changes.keys))
        var batch = RowBatch([
            "measurement": .integer, "device_group": .integer, "converted": .integer, "amount": .bytes,
        ])
        for (measurement, groups) in changes {
            for (group, change) in groups {
                var result = stored[measurement]?[group] ?? GoalResult()
                result.add(change)
                batch.append(measurement, group.rawValue, result.converted, result.sum.description)
            }
        }
        try connection.insert(
            batch, into: "goal_result",
            onConflict: """
                ON CONFLICT (measurement, device_group)
                DO UPDATE SET converted = excluded.converted, amount = excluded.amount
                """)
    }
}
