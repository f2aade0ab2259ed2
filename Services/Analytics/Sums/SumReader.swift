import ParseCore
import Storage

/// Reads from the rollups how many events a name has had, and the sums of one of its dimensions.
struct SumReader: Sendable {
    struct Rows: Sendable {
        var eventCount = 0
        /// A period can have several, which add up.
        var sums: [SumStore.Sum] = []
        /// Whether some sums had to be recounted, because `SumBackfill` has yet to add them.
        var needsBackfill = false

        fileprivate mutating func append(_ more: Rows) {
            eventCount += more.eventCount
            sums += more.sums
            needsBackfill = needsBackfill || more.needsBackfill
        }
    }

    let event: Int64
    let dimension: String
    let storage: AnalyticsStorage
    let limits: Limits
    let timeLimit: TimeLimit

    /// - Parameter times: Whole periods of `bucket`.
    func rows(by bucket: TimeBucket, in times: Range<Timestamp>) async throws -> Rows {
        try timeLimit.check()
        let stored: Rows? = try await storage.read { tables in
            guard try tables.sumBackfills.unsummedDays(event: event, in: times).isEmpty else { return nil }
            return try storedRows(by: bucket, in: times, tables: tables)
        }
        if let stored { return stored }
        var all = Rows()
        let firstDay = TimeBucket.day.period(of: times.lowerBound)
        let lastDay = TimeBucket.day.period(of: times.upperBound - .milliseconds(1))
        if firstDay < lastDay {
            // Only some of the days may need a recount.
            for day in firstDay...lastDay {
                let whole = TimeBucket.day.start(of: day)..<TimeBucket.day.start(of: day + 1)
                all.append(try await rows(by: bucket, in: whole.clamped(to: times)))
            }
        } else {
            for part in SumRecount.parts(of: times) {
                try timeLimit.check()
                all.append(try await storage.read { try recountedRows(in: part, tables: $0) })
            }
        }
        return all
    }

    private func storedRows(by bucket: TimeBucket, in times: Range<Timestamp>, tables: AnalyticsTables) throws -> Rows {
        Rows(
            eventCount: try tables.eventTotals.total(of: event, in: times),
            sums: try tables.sums.sums(event: event, dimension: dimension, bucket: bucket, in: times))
    }

    private func recountedRows(in times: Range<Timestamp>, tables: AnalyticsTables) throws -> Rows {
        var rows = try storedRows(by: .quarterHour, in: times, tables: tables)
        guard rows.eventCount > 0 else { return rows }
        let recount = SumRecount(event: event, dimension: dimension, limits: limits)
        rows.sums += try recount.missingSums(in: times, tables: tables).map {
            SumStore.Sum(start: TimeBucket.quarterHour.start(of: $0.quarterHour), total: $0.total)
        }
        rows.needsBackfill = true
        return rows
    }
}
