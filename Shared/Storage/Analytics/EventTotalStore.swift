import ParseCore

/// Reads from the rollups how many events there were in a range of whole quarter hours, with what is not folded yet.
package struct EventTotalStore {
    let connection: any Connection

    /// Returns the totals by the id of their name.
    package func totals(in times: Range<Timestamp>) throws -> [Int64: Int] {
        let sql: SQL = "SELECT id, \(total(in: times)) AS events FROM event_name WHERE name IS NOT NULL"
        return Dictionary(try connection.rows(sql) { ($0.int64("id"), $0.int("events")) }, uniquingKeysWith: +)
    }

    package func total(of event: Int64, in times: Range<Timestamp>) throws -> Int {
        Int(try connection.integer("SELECT \(total(in: times)) FROM event_name WHERE id = \(event)") ?? 0)
    }

    /// The total of a row of `event_name`.
    private func total(in times: Range<Timestamp>) -> SQL {
        let firstMidnight = min(TimeBucket.day.roundingUp(times.lowerBound), times.upperBound)
        let lastMidnight = max(TimeBucket.day.roundingDown(times.upperBound), firstMidnight)
        let parts = [
            folded(by: .quarterHour, in: times.lowerBound..<firstMidnight),
            folded(by: .day, in: firstMidnight..<lastMidnight),
            folded(by: .quarterHour, in: lastMidnight..<times.upperBound),
            sum(from: "rollup_delta", where: condition(on: "quarter_hour", of: .quarterHour, in: times)),
        ]
        return "CAST(\(SQL(joining: parts, with: " + ")) AS BIGINT)"
    }

    private func folded(by bucket: TimeBucket, in times: Range<Timestamp>) -> SQL {
        sum(from: "rollup", where: "span = \(bucket.rawValue) AND \(condition(on: "period", of: bucket, in: times))")
    }

    private func sum(from table: SQL, where condition: SQL) -> SQL {
        "(SELECT coalesce(sum(count), 0) FROM \(table) WHERE event = event_name.id AND dimension = \("") AND \(condition))"
    }

    private func condition(on column: SQL, of bucket: TimeBucket, in times: Range<Timestamp>) -> SQL {
        "\(column) >= \(bucket.period(of: times.lowerBound)) AND \(column) < \(bucket.period(of: times.upperBound))"
    }
}

extension AnalyticsTables {
    package var eventTotals: EventTotalStore { EventTotalStore(connection: connection) }
}
