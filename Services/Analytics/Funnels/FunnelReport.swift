import ParseCore
import Platform
import Storage

/// Works out a funnel from the raw events. It reads in short transactions, several at a time.
struct FunnelReport {
    /// The times are split into so many parts, which are read side by side. While one part's page is being taken in,
    /// the database reads the others'.
    private static let concurrentScans = 4

    private let query: FunnelQuery
    private let storage: AnalyticsStorage
    private let now: Timestamp
    private let timeLimit: TimeLimit
    /// For the events of one pass. It holds nine million, or six with a breakdown.
    var maxBytes = 72 << 20

    init(query: FunnelQuery, storage: AnalyticsStorage, now: Timestamp, limits: Limits) {
        self.query = query
        self.storage = storage
        self.now = now
        timeLimit = TimeLimit(of: "report", seconds: limits.querySeconds)
    }

    /// It leaves the caller's thread, which serves other connections.
    @concurrent func results() async throws -> [FunnelCounts.Result] {
        let (scans, endKey) = try await storage.read { (try makeScans(in: $0), try $0.senders.highestVisitorKey() + 1) }
        var counts = FunnelCounts(stepCount: query.steps.count)
        var key: Int64 = 0
        while key < endKey {
            key = try await count(visitors: key..<endKey, from: scans, in: &counts)
        }
        return counts.results(limit: query.resultLimit, keepingNull: query.breakdown == nil)
    }

    /// Counts as many of the visitors as fit in memory, and returns the key to go on from.
    private func count(visitors keys: Range<Int64>, from scans: [FunnelScan], in counts: inout FunnelCounts)
        async throws -> Int64
    {
        let state = Locked(
            (pass: FunnelPass(keys: keys, hasValues: query.breakdown != nil, maxBytes: maxBytes), counts: counts))
        try await withThrowingDiscardingTaskGroup { [storage, timeLimit] tasks in
            for scan in scans {
                tasks.addTask {
                    var scan = scan
                    while !scan.isFinished {
                        try timeLimit.check()
                        let (page, rest) = try await storage.read(scan.nextPage)
                        try state.withLock { try $0.pass.add(page, counts: &$0.counts) }
                        scan = rest
                    }
                }
            }
        }
        return try state.withLock { state in
            counts = exchange(&state.counts, with: FunnelCounts(stepCount: 1))
            try state.pass.count(in: &counts, window: query.window)
            return state.pass.endKey
        }
    }

    /// Together they cover every time at which a step can be.
    private func makeScans(in tables: AnalyticsTables) throws -> [FunnelScan] {
        guard let start = try tables.events.firstTime(from: query.range.lowerBound), start < query.range.upperBound
        else { return [] }
        var selections: [JSON: [EventSelection]] = [:]
        for step in query.steps {
            selections[.string(step.event)] = try tables.senders.selections(named: step.event, with: .any)
        }
        let end = query.range.upperBound + query.window
        // The future has no events, so only the past is split evenly.
        let length = max(min(end, now) - start, .zero) / Self.concurrentScans
        let starts = (0..<Self.concurrentScans).map { start + length * $0 }
        return zip(starts, starts.dropFirst() + [end]).map {
            FunnelScan(of: query, selections: selections, in: $0..<$1)
        }
    }
}
