import ParseCore
import Storage

/// A report's counts as they are added up, with a row for each series and a column for each step of the timeline.
///
/// A key is a value of the dimension that the report is broken down by. However many there are, its size is bounded.
struct SeriesTable: Sendable {
    struct Series: Sendable {
        /// Null for the events that lack the dimension.
        let key: JSON
        var total = 0
        var points: [Int]
        /// In a table that holds amounts, these are what is reported. `total` then tells how many events had none.
        var totalAmounts = AmountTotal()
        var amounts: [AmountTotal] = []
    }

    /// With this many keys, the rarer half of those that have no series is forgotten.
    private static let maxTrackedKeys = 100_000
    /// These two are always there, and are outside the limit.
    private static let fixedKeys: [JSON] = [.null, .string(Event.other)]
    private static let otherRow = 1

    private let timeline: Timeline
    private var series: [Series] = []
    /// Each key's row, and its number of events.
    private var keys: [JSON: (row: Int, eventCount: Int)] = [:]
    private let limit: Int
    private let holdsAmounts: Bool

    /// The `chosen` keys get a series each, and then those that come first, up to `limit`. The rest share `(other)`.
    init(timeline: Timeline, limit: Int, chosen: [JSON] = [], holdsAmounts: Bool = false) {
        self.holdsAmounts = holdsAmounts
        self.timeline = timeline
        self.limit = limit + Self.fixedKeys.count
        for key in Self.fixedKeys + chosen { _ = row(of: key, eventCount: 0) }
    }

    /// The keys that should have a series, which are the most frequent. Nil if every key has got one.
    var mostFrequentKeys: [JSON]? {
        guard keys.count > limit else { return nil }
        let ranked = keys.filter { !Self.fixedKeys.contains($0.key) }
            .sorted { Self.ranks(($0.key, $0.value.eventCount), before: ($1.key, $1.value.eventCount)) }
        return ranked.prefix(limit - Self.fixedKeys.count).map(\.key)
    }

    /// Returns the series, the largest first. Those without events are left out, unless `keepingNull`.
    func result(keepingNull: Bool) -> [Series] {
        series.filter { $0.total != 0 || (keepingNull && $0.key.isNull) }
            .sorted { Self.ranks(($0.key, $0.total), before: ($1.key, $1.total)) }
    }

    /// Notes that `key` has so many more events, and returns the row in which it counts.
    mutating func row(of key: JSON, eventCount: Int) -> Int {
        if let index = keys.index(forKey: key) {
            keys.values[index].eventCount += eventCount
            return keys.values[index].row
        }
        if keys.count >= Self.maxTrackedKeys { forgetRareKeys() }
        let row = series.count < limit ? series.count : Self.otherRow
        if series.count < limit {
            let amounts = holdsAmounts ? timeline.starts.map { _ in AmountTotal() } : []
            series.append(Series(key: key, points: timeline.starts.map { _ in 0 }, amounts: amounts))
        }
        keys[key] = (row, eventCount)
        return row
    }

    mutating func add(_ count: Int, to key: JSON, at time: Timestamp) {
        add(row: row(of: key, eventCount: count), position: timeline.position(of: time), toPoint: count, toTotal: count)
    }

    /// Adds amounts alone. The events that they come from have to be added too.
    mutating func add(_ amounts: AmountTotal, to key: JSON, at time: Timestamp) {
        let row = row(of: key, eventCount: 0)
        series[row].amounts[timeline.position(of: time)] += amounts
        series[row].totalAmounts += amounts
    }

    mutating func add(row: Int, position: Int, toPoint: Int, toTotal: Int) {
        series[row].points[position] += toPoint
        series[row].total += toTotal
    }

    private mutating func forgetRareKeys() {
        let withoutSeries = keys.filter { $0.value.row == Self.otherRow && $0.key != .string(Event.other) }
        for (key, _) in withoutSeries.sorted(by: { $0.value.eventCount < $1.value.eventCount }).prefix(
            withoutSeries.count / 2)
        {
            keys[key] = nil
        }
    }

    private static func ranks(_ left: (key: JSON, count: Int), before right: (key: JSON, count: Int)) -> Bool {
        left.count != right.count
            ? left.count > right.count : (left.key.string ?? "").sortsByBytes(before: right.key.string ?? "")
    }
}
