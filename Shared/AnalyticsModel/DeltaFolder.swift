import ParseCore
import Storage

/// Moves deltas into the counts that they change: totals, rollups, sums, actives and cohorts.
///
/// Nearly every event changes the same few of those rows. So where writers run side by side they only append deltas,
/// and one transaction at a time folds what all of them have appended.
package struct DeltaFolder: Sendable {
    private static let maxDeltasPerFold = 5000

    private let storage: AnalyticsStorage
    private let limits: Limits

    package init(storage: AnalyticsStorage, limits: Limits) {
        self.storage = storage
        self.limits = limits
    }

    /// Folds the oldest deltas, unless another transaction is folding. Returns whether it has left some for lack of room.
    @discardableResult
    package func foldSome() async throws -> Bool {
        try await storage.write { tables in
            guard try tables.tryLockCounts() else { return false }
            let deltas = try tables.rollupDeltas.take(limit: Self.maxDeltasPerFold)
            let changes = try tables.visitorCounts.takeDeltas(limit: Self.maxDeltasPerFold)
            let sums = try tables.sums.takeDeltas(limit: Self.maxDeltasPerFold)
            try Self.apply(deltas, sums: sums, visitorChanges: changes, to: tables, limits: limits)
            return max(deltas.count, sums.count, changes.count) == Self.maxDeltasPerFold
        }
    }

    /// No other transaction may be changing the counts.
    static func apply(
        _ deltas: [RollupDelta], sums: [SumDelta], visitorChanges: VisitorCountStore.Changes,
        to tables: AnalyticsTables, limits: Limits
    ) throws {
        // Every name gets an entry, and comes first, because its row is what keeps a deletion from running meanwhile.
        var totals: [Int64: Int] = [:]
        for delta in deltas { totals[delta.key.event, default: 0] += delta.key.dimension.isEmpty ? delta.count : 0 }
        for sum in sums { totals[sum.event, default: 0] += 0 }
        try tables.names.addToTotals(totals)

        let limited = try LimitedDeltas(deltas, tables: tables, limits: limits)
        var counts: [RollupStore.Cell: Int] = [:]
        for delta in limited.deltas {
            counts[delta.cell(in: .quarterHour), default: 0] += delta.count
            counts[delta.cell(in: .day), default: 0] += delta.count
        }
        try tables.rollups.add(counts)
        try tables.valueCounts.add(limited.newValues)
        try tables.sums.add(sums)
        try tables.visitorCounts.add(visitorChanges)
    }
}
