import AnalyticsModel
import ParseCore
import Storage

/// Works out one query's series: from rollups where they give the exact answer, and else from raw events.
///
/// It reads in short transactions, so that a long report neither blocks other readers nor grows the log.
struct SeriesReport {
    /// A part of the range, with the rollup that it is read from, or nil if it needs raw events.
    private typealias Piece = (range: Range<Timestamp>, bucket: TimeBucket?)

    private static let pageSize = 2000
    /// A day of sums has few rows, so one transaction reads several.
    private static let maxSumsPerRead = Duration.seconds(16 * 86_400)

    let query: SeriesQuery
    let storage: AnalyticsStorage
    /// How many installations a count of them holds in memory at once.
    var maxVisitsInMemory = 500_000
    private let limits: Limits
    private let timeLimit: TimeLimit
    /// Raw events from before this time have been removed.
    private var horizon = Timestamp.epoch
    /// The query's event, if it has no counts of its own, and so can only be among the raw events of `(other)`.
    private var ownName: String?
    /// The range that is reported. It is the query's, unless that cuts through a quarter hour of which only the count
    /// is left.
    private(set) var range: Range<Timestamp>
    /// Set if raw events were needed from a time of which they have been removed.
    private(set) var completeFrom: Timestamp?
    /// Whether it has met sums that `SumBackfill` has yet to make whole.
    private(set) var needsBackfill = false

    init(query: SeriesQuery, storage: AnalyticsStorage, limits: Limits) {
        self.query = query
        self.storage = storage
        self.limits = limits
        range = query.range
        timeLimit = TimeLimit(of: "report", seconds: limits.querySeconds)
    }

    mutating func series() async throws -> [SeriesTable.Series] {
        let (known, other, removedBefore) = try await storage.read { [event = query.event] in
            (try $0.names.find(event), try $0.names.find(Event.other), try $0.events.horizon())
        }
        let name = known ?? other
        horizon = removedBefore
        ownName = known == nil ? query.event : nil
        let holdsAmounts = query.measure.takesAmounts
        var table = SeriesTable(timeline: query.timeline, limit: query.seriesLimit, holdsAmounts: holdsAmounts)
        if let name, !query.range.isEmpty {
            table = try await filled(table, with: name)
            if let keys = table.mostFrequentKeys {
                table = SeriesTable(
                    timeline: query.timeline, limit: keys.count, chosen: keys, holdsAmounts: holdsAmounts)
                table = try await filled(table, with: name)
            }
        }
        return table.result(keepingNull: query.breakdown == nil)
    }

    private mutating func filled(_ empty: SeriesTable, with name: EventName) async throws -> SeriesTable {
        if query.measure == .installations { return try await countingInstallations(in: empty, of: name) }
        if let dimension = query.amountDimension {
            return try await addingAmounts(of: dimension, to: empty, name: name)
        }
        var table = empty
        for piece in pieces(of: name) {
            if let bucket = piece.bucket, try await addRollups(of: name, bucket: bucket, in: piece.range, to: &table) {
                continue
            }
            try await forEachSample(of: name, in: piece.range) { key, sample in
                table.add(sample.count, to: key, at: sample.position.at)
            }
        }
        return table
    }

    private mutating func addingAmounts(of dimension: String, to empty: SeriesTable, name: EventName) async throws
        -> SeriesTable
    {
        let hasSums =
            dimensions.isEmpty && name.dimensions.contains(.string(dimension)) && SumDelta.isKept(for: dimension)
        let reader = SumReader(
            event: name.id, dimension: dimension, storage: storage, limits: limits, timeLimit: timeLimit)
        var table = empty
        for piece in hasSums ? Self.joining(pieces(of: name)) : [(query.range, nil)] {
            if let bucket = piece.bucket {
                let rows = try await reader.rows(by: bucket, in: piece.range)
                table.add(rows.eventCount, to: .null, at: piece.range.lowerBound)
                for row in rows.sums { table.add(row.total, to: .null, at: row.start) }
                if rows.needsBackfill { needsBackfill = true }
            } else {
                try await forEachSample(of: name, in: piece.range) { key, sample in
                    table.add(sample.count, to: key, at: sample.position.at)
                    table.add(sample.amounts(of: dimension), to: key, at: sample.position.at)
                }
            }
        }
        return table
    }

    /// Makes one piece of neighbours that have the same rollup.
    private static func joining(_ pieces: [Piece]) -> [Piece] {
        var joined: [Piece] = []
        for piece in pieces {
            if let last = joined.last, last.bucket == piece.bucket,
                piece.range.upperBound - last.range.lowerBound <= maxSumsPerRead
            {
                joined[joined.count - 1].range = last.range.lowerBound..<piece.range.upperBound
            } else {
                joined.append(piece)
            }
        }
        return joined
    }

    /// The dimensions that the query needs. Each is rolled up alone.
    private var dimensions: Set<JSON> {
        Set((query.filter.wanted.keys + [query.breakdown].compactMap { $0 }).map(JSON.string))
    }

    /// Splits the range into pieces, each with the coarsest rollup that fits it.
    private mutating func pieces(of name: EventName) -> [Piece] {
        let from = query.range.lowerBound
        let to = query.range.upperBound
        guard ownName == nil, query.step != .minute, dimensions.count <= 1, dimensions.isSubset(of: name.dimensions),
            query.filter.wanted.first?.value != .null
        else {
            return [(query.range, nil)]
        }
        // Where the raw events are gone, the nearest answer is that for the whole quarter hour.
        let first = from < horizon ? TimeBucket.quarterHour.roundingDown(from) : TimeBucket.quarterHour.roundingUp(from)
        let last = to <= horizon ? TimeBucket.quarterHour.roundingUp(to) : TimeBucket.quarterHour.roundingDown(to)
        guard first < last else { return [(query.range, nil)] }
        range = min(from, first)..<max(to, last)
        let days = (TimeBucket.day.period(of: first)...TimeBucket.day.period(of: last)).map { day in
            let whole = TimeBucket.day.start(of: day)..<TimeBucket.day.start(of: day + 1)
            let part = whole.clamped(to: first..<last)
            let positions = [whole.lowerBound, whole.upperBound - .milliseconds(1)].map(query.timeline.position)
            return (range: part, bucket: part == whole && positions[0] == positions[1] ? TimeBucket.day : .quarterHour)
        }
        return ([(range.lowerBound..<first, nil)] + days + [(last..<range.upperBound, nil)]).filter {
            !$0.range.isEmpty
        }
    }

    /// Returns false, and adds nothing, if the value that the query wants may be hidden in `(other)`.
    private func addRollups(
        of name: EventName, bucket: TimeBucket, in range: Range<Timestamp>, to table: inout SeriesTable
    )
        async throws -> Bool
    {
        try timeLimit.check()
        let reader = { @Sendable [limits] (dimension: String?, tables: AnalyticsTables) in
            try RollupReader(event: name.id, dimension: dimension, times: range, tables: tables, limits: limits)
        }
        if let (dimension, wanted) = query.filter.wanted.first {
            let counts: [RollupStore.Count]? = try await storage.read { tables in
                let rollups = try reader(dimension, tables)
                return try rollups.mayHide(wanted.string ?? "") ? nil : rollups.counts(by: bucket)
            }
            guard let counts else { return false }
            let key = query.breakdown == nil ? .null : wanted
            for row in counts where .string(row.value) == wanted { table.add(row.count, to: key, at: row.start) }
            return true
        }
        let (totals, byValue) = try await storage.read { [breakdown = query.breakdown] tables in
            let totals = try reader(nil, tables).counts(by: bucket)
            let byValue = try breakdown.map { try reader($0, tables).counts(by: bucket) }
            return (totals, byValue ?? [])
        }
        for row in totals { table.add(row.count, to: .null, at: row.start) }
        for row in byValue {
            table.add(row.count, to: .string(row.value), at: row.start)
            table.add(-row.count, to: .null, at: row.start)  // What is left there lacks the dimension.
        }
        return true
    }

    /// Counts distinct installations. If there are too many to hold in memory, it splits them into partitions by key
    /// and makes a pass for each, since the partitions' counts add up.
    private mutating func countingInstallations(in empty: SeriesTable, of name: EventName, partitions: Int64 = 1)
        async throws
        -> SeriesTable
    {
        var table = empty
        do {
            for partition in 0..<partitions {
                var latestSteps = LatestSteps(hasOneSeries: query.breakdown == nil, maxVisits: maxVisitsInMemory)
                try await forEachSample(of: name, in: query.range) { [query] key, sample in
                    guard let visitor = sample.visitor, visitor % partitions == partition else { return }
                    let row = table.row(of: key, eventCount: 1)
                    let position = query.timeline.position(of: sample.position.at)
                    let last = try latestSteps.update(visitor: visitor / partitions, row: row, to: position)
                    table.add(
                        row: row, position: position, toPoint: last == position ? 0 : 1, toTotal: last == nil ? 1 : 0)
                }
            }
            return table
        } catch is LatestSteps.Full {
            return try await countingInstallations(in: empty, of: name, partitions: partitions * 4)
        }
    }

    /// Visits the raw events that pass the filter, oldest first, each with the key of its series.
    private mutating func forEachSample(
        of name: EventName, in range: Range<Timestamp>, _ visit: (JSON, EventSample) throws -> Void
    ) async throws {
        if range.lowerBound < horizon { completeFrom = horizon }
        let readsDimensions = !dimensions.isEmpty || query.measure.takesAmounts
        var next: EventPosition? = EventPosition(before: range.lowerBound)
        while let position = next {
            try timeLimit.check()
            let page = try await storage.read {
                try $0.events.samples(
                    name: name.id, after: position, before: range.upperBound, limit: Self.pageSize,
                    readsDimensions: readsDimensions)
            }
            let named = ownName == nil ? page : page.filter { $0.ownName == ownName }
            for sample in named where query.filter.matches(sample.dimensions) {
                try visit(query.breakdown.flatMap { sample.dimensions[$0] } ?? .null, sample)
            }
            next = page.count == Self.pageSize ? page.last?.position : nil
        }
    }
}
