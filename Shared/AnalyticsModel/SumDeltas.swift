import ParseCore
import Storage

extension SumDelta {
    /// Whether the dimension's amounts are rolled up. Nearly every event has a version such as `1.0`, whose sum nobody
    /// wants.
    package static func isKept(for dimension: String) -> Bool { !Event.isBuiltIn(dimension: dimension) }

    /// Returns what the events of one transaction add to the sums.
    ///
    /// - Parameter counts: What they add to the counts, with each value as it was sent.
    static func deltas(matching counts: [RollupDelta]) -> [SumDelta] {
        struct Group: Hashable {
            let event: Int64
            /// A string. As JSON, it compares by bytes.
            let dimension: JSON
            let quarterHour: Int
        }
        var totals: [Group: AmountTotal] = [:]
        for delta in counts {
            let key = delta.key
            if key.dimension.isEmpty {
                let midnight = TimeBucket.quarterHour.period(of: TimeBucket.day.start(of: delta.day))
                let group = Group(event: key.event, dimension: "", quarterHour: midnight)
                totals[group, default: AmountTotal()] += AmountTotal(count: delta.count)
            } else if isKept(for: key.dimension), let total = AmountTotal(value: key.value, count: delta.count) {
                let group = Group(event: key.event, dimension: .string(key.dimension), quarterHour: delta.quarterHour)
                totals[group, default: AmountTotal()] += total
            }
        }
        return totals.map { group, total in
            SumDelta(
                event: group.event, dimension: group.dimension.string ?? "", quarterHour: group.quarterHour,
                total: total)
        }
    }
}
