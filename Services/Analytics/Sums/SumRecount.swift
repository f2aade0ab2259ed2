import AnalyticsModel
import ParseCore
import Storage

/// Works out what one dimension's sums lack, for times of which a release without sums has stored events.
///
/// The rollups count each value, and outlive the raw events, so the amounts come from there. Raw events are read only
/// where values came past the day's limit.
struct SumRecount: Sendable {
    private typealias TotalsByQuarterHour = [Timestamp: AmountTotal]

    /// One transaction reads this much, which keeps it short.
    private static let partLength = Duration.seconds(2 * 3600)
    private static let pageSize = 2000

    let event: Int64
    let dimension: String
    let limits: Limits

    /// Cuts whole quarter hours into the parts for which to call `missingSums`.
    static func parts(of times: Range<Timestamp>) -> [Range<Timestamp>] {
        sequence(first: times.lowerBound) { $0 + partLength }.prefix { $0 < times.upperBound }.map {
            $0..<min($0 + partLength, times.upperBound)
        }
    }

    /// Returns false if none of the day's values can be an amount, which is quick to tell.
    func mayHaveAmounts(on day: UnsummedDay, in tables: AnalyticsTables) throws -> Bool {
        try values(by: .day, in: day.times, tables: tables).contains {
            $0.value == Event.other || Amount($0.value) != nil
        }
    }

    /// Returns what has to be added to the stored sums. Call it in a read.
    func missingSums(in times: Range<Timestamp>, tables: AnalyticsTables) throws -> [SumDelta] {
        var recounted = TotalsByQuarterHour()
        var hidingValues: Set<Timestamp> = []
        for row in try values(by: .quarterHour, in: times, tables: tables) {
            if row.value == Event.other { hidingValues.insert(row.start) }
            guard let total = AmountTotal(value: row.value, count: row.count) else { continue }
            recounted[row.start, default: AmountTotal()] += total
        }
        // Raw events may have been removed, so of the three sources the one with the most amounts is right.
        for start in hidingValues {
            let raw = try rawTotal(ofQuarterHourFrom: start, in: tables)
            if raw.count > recounted[start]?.count ?? 0 { recounted[start] = raw }
        }
        var stored = TotalsByQuarterHour()
        for row in try tables.sums.sums(event: event, dimension: dimension, bucket: .quarterHour, in: times) {
            stored[row.start, default: AmountTotal()] += row.total
        }
        return recounted.compactMap { start, total in
            let missing = total - stored[start, default: AmountTotal()]
            guard missing.count > 0 else { return nil }
            return SumDelta(
                event: event, dimension: dimension, quarterHour: TimeBucket.quarterHour.period(of: start),
                total: missing)
        }
    }

    private func values(by bucket: TimeBucket, in times: Range<Timestamp>, tables: AnalyticsTables) throws
        -> [RollupStore.Count]
    {
        try RollupReader(event: event, dimension: dimension, times: times, tables: tables, limits: limits)
            .counts(by: bucket)
    }

    private func rawTotal(ofQuarterHourFrom start: Timestamp, in tables: AnalyticsTables) throws -> AmountTotal {
        let end = start + .milliseconds(TimeBucket.quarterHour.rawValue)
        var total = AmountTotal()
        var next: EventPosition? = EventPosition(before: start)
        while let position = next {
            let page = try tables.events.samples(name: event, after: position, before: end, limit: Self.pageSize)
            for sample in page { total += sample.amounts(of: dimension) }
            next = page.count == Self.pageSize ? page.last?.position : nil
        }
        return total
    }
}

extension EventSample {
    /// Empty if the event lacks the dimension, or its value is no number.
    func amounts(of dimension: String) -> AmountTotal {
        dimensions[dimension]?.string.flatMap { AmountTotal(value: $0, count: count) } ?? AmountTotal()
    }
}
