import ParseCore

/// A UTC day with events that a release without sums has stored, and whose amounts the sums therefore lack.
package struct UnsummedDay: Equatable, Sendable {
    package let event: Int64
    package let day: Int
    /// How many of the day's events such a release has stored.
    fileprivate let eventCount: Int
    /// For how many of those the amounts have been added since.
    fileprivate let backfilledCount: Int

    package var times: Range<Timestamp> { TimeBucket.day.start(of: day)..<TimeBucket.day.start(of: day + 1) }
}

/// Finds the days whose sums are not whole, and records those that have been made so.
///
/// Every release counts an event in the rollups, and one with sums counts it there too, in the same transaction. So the
/// difference between the two counts is what older releases have stored, even one that is running right now.
package struct SumBackfillStore {
    let connection: any Connection

    /// Returns those of the days that `times` touches, oldest first.
    package func unsummedDays(event: Int64, in times: Range<Timestamp>) throws -> [UnsummedDay] {
        let first = TimeBucket.day.period(of: times.lowerBound)
        let end = TimeBucket.day.period(of: TimeBucket.day.roundingUp(times.upperBound))
        let isTotal: SQL = "event = \(event) AND dimension = \("")"
        let isFolded: SQL = "\(isTotal) AND span = 86400000 AND period >= \(first) AND period < \(end)"
        let isDelta: SQL = "\(isTotal) AND quarter_hour >= \(first * 96) AND quarter_hour < \(end * 96)"
        let sql: SQL = """
            SELECT day, CAST(sum(events) AS BIGINT) AS event_count, CAST(sum(backfilled) AS BIGINT) AS backfilled_count
            FROM (
                SELECT period AS day, count AS events, 0 AS backfilled FROM rollup WHERE \(isFolded)
                UNION ALL SELECT quarter_hour / 96, count, 0 FROM rollup_delta WHERE \(isDelta)
                UNION ALL SELECT period, -count, 0 FROM rollup_sum WHERE \(isFolded)
                UNION ALL SELECT quarter_hour / 96, -count, 0 FROM sum_delta WHERE \(isDelta)
                UNION ALL SELECT day, 0, count FROM sum_backfill
                WHERE event = \(event) AND day >= \(first) AND day < \(end)
            ) parts GROUP BY day HAVING sum(events) > sum(backfilled) ORDER BY day
            """
        return try connection.rows(sql) { row in
            UnsummedDay(
                event: event, day: row.int("day"), eventCount: row.int("event_count"),
                backfilledCount: row.int("backfilled_count"))
        }
    }

    /// Returns false if another transaction has backfilled the day since it was read.
    package func markBackfilled(_ day: UnsummedDay) throws -> Bool {
        let sql: SQL = """
            INSERT INTO sum_backfill VALUES (\(day.event), \(day.day), \(day.eventCount))
            ON CONFLICT (event, day) DO UPDATE SET count = excluded.count
            WHERE sum_backfill.count = \(day.backfilledCount)
            """
        return try connection.changes(sql) == 1
    }
}

extension AnalyticsTables {
    package var sumBackfills: SumBackfillStore { SumBackfillStore(connection: connection) }
}
