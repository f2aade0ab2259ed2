import ParseCore
import Storage

/// Stores events, together with every change that they make to a count, inside one transaction.
///
/// Each step takes all the events at once, so the number of round trips does not grow with theirs. Every transaction
/// locks in the same order: replies, ids, names, dimensions, visitors.
package struct EventRecorder {
    /// PostgreSQL stores one part of a large batch while the next is made ready, and so never finds the session idle.
    private static let eventsPerInsert = 1000

    private let tables: AnalyticsTables
    private let limits: Limits
    private let patience: LockPatience

    /// - Parameter lockTimeout: If another transaction holds an id, a name or a visitor for longer than this, `record`
    ///   throws `BlockedEvents`.
    package init(tables: AnalyticsTables, limits: Limits, lockTimeout: Duration? = nil) {
        self.tables = tables
        self.limits = limits
        patience = LockPatience(tables: tables, timeout: lockTimeout)
    }

    /// Returns, for each event, whether it was stored. One whose id has been seen before is not.
    @discardableResult
    package func record(_ events: [Event]) throws -> [Bool] {
        let areNew = try claimIds(of: events)
        let order = events.indices.filter { areNew[$0] }.sorted { events[$0].at < events[$1].at }
        if !order.isEmpty { try store(order.map { events[$0] }) }
        return areNew
    }

    /// Stores the replies to the requests that have an idempotency key, and returns for each whether its key was free.
    package func add(_ replies: [NewReply], maxPerOwner: Int) throws -> [Bool] {
        guard !replies.isEmpty else { return [] }
        let blame = BlockedEvents(isSuspect: { _ in true }, isCertain: false)
        return try patience.run(blaming: blame) { try tables.replies.add(replies, maxPerOwner: maxPerOwner) }
    }

    /// Stores only the events' new names and dimensions. The locks on those last until the commit, so a large batch does
    /// this in a short transaction before its own.
    package func introduceNames(of events: [Event]) throws {
        _ = try resolveNames(of: events.sorted { $0.at < $1.at })
    }

    private func resolveNames(of events: [Event]) throws -> ([EventNameResolver.ResolvedName], [Int64: Set<JSON>]) {
        let names = try EventNameResolver(store: tables.names, limits: limits, patience: patience).resolve(events)
        let dimensions = try DimensionResolver(store: tables.names, limits: limits, patience: patience)
            .resolve(events, names: names.map(\.stored))
        return (names, dimensions)
    }

    private func claimIds(of events: [Event]) throws -> [Bool] {
        let ids = events.compactMap(\.id)
        guard !ids.isEmpty else { return events.map { _ in true } }
        let blame = BlockedEvents(isSuspect: { $0.id != nil }, isCertain: false)
        var wereFree = try patience.run(blaming: blame) { try tables.requestIds.claim(ids) }.makeIterator()
        return events.map { $0.id == nil || wereFree.next() == true }
    }

    /// - Parameter events: In the order of time.
    private func store(_ events: [Event]) throws {
        let (names, dimensions) = try resolveNames(of: events)
        var visitors = VisitorTracker(tables: tables, patience: patience)
        let visitorKeys = try visitors.recordVisits(of: events)

        var rollups = RollupTotals()
        for start in stride(from: 0, to: events.count, by: Self.eventsPerInsert) {
            var rows: [NewEvent] = []
            var requestCounts: [NewEvent] = []
            for index in events.indices[start...].prefix(Self.eventsPerInsert) {
                let id = names[index].stored.id
                let row = NewEvent(
                    events[index], nameId: id, keepsOwnName: names[index].isPastLimit, visitor: visitorKeys[index])
                if row.event.name == Event.BuiltIn.request.rawValue {
                    requestCounts.append(row)
                } else {
                    rows.append(row)
                }
                rollups.add(row.event, nameId: id, dimensions: dimensions[id] ?? [])
            }
            // Requests are counted by the minute but stored every second, and a minute needs only one row.
            rows += try tables.events.addToMatchingRows(requestCounts)
            try tables.events.insert(rows)
        }
        try tables.openReports.add(opensAmong: events)
        try tables.automationEvents.add(matchesAmong: events)
        try tables.pushGoalEvents.add(matchesAmong: events)
        try tables.configExperimentEvents.add(matchesAmong: events)
        let counts = rollups.deltas
        let sums = SumDelta.deltas(matching: counts)
        // A database with one writer has no hot rows, and takes the changes at once.
        if tables.hasConcurrentWriters {
            try tables.rollupDeltas.append(counts)
            try tables.sums.appendDeltas(sums)
            try tables.visitorCounts.appendDeltas(visitors.countChanges)
        } else {
            try DeltaFolder.apply(counts, sums: sums, visitorChanges: visitors.countChanges, to: tables, limits: limits)
        }
    }
}
