import AnalyticsModel
import ParseCore
import Platform
import Runtime
import Storage

/// Adds to the sums the events that a release without sums has stored, one UTC day of one name at a time.
///
/// Such a release may still be running, so it looks again every hour, and when a report has met such a day.
struct SumBackfill: Sendable {
    private static let interval = Duration.seconds(3600)
    /// While an older release keeps adding to a day, every report asks for another pass.
    private static let minInterval = Duration.seconds(1)
    private static let allTimes = Timestamp.epoch..<Timestamp(milliseconds: .max)

    let storage: AnalyticsStorage
    let limits: Limits
    let wakeup = Wakeup()

    func run() async {
        await repeatUntilCancelled("Adding earlier events to the sums") {
            for name in try await storage.read({ try $0.names.all() }) {
                try Task.checkCancellation()
                let days = try await storage.read {
                    try $0.sumBackfills.unsummedDays(event: name.id, in: Self.allTimes)
                }
                for day in days { try await backfill(day) }
            }
            try await Task.sleep(for: Self.minInterval)
            await wakeup.wait(upTo: Self.interval)
        }
    }

    /// What is missing stays the same while this release adds events, so it can be read in many short transactions.
    func backfill(_ day: UnsummedDay) async throws {
        let dimensions = try await storage.read { try $0.names.find(ids: [day.event]).first?.dimensions ?? [] }
        var missing: [SumDelta] = []
        for dimension in dimensions.compactMap(\.string) where SumDelta.isKept(for: dimension) {
            let recount = SumRecount(event: day.event, dimension: dimension, limits: limits)
            guard try await storage.read({ try recount.mayHaveAmounts(on: day, in: $0) }) else { continue }
            for part in SumRecount.parts(of: day.times) {
                try Task.checkCancellation()
                missing += try await storage.read { try recount.missingSums(in: part, tables: $0) }
            }
        }
        try await storage.write { [missing] tables in
            // An older release has added events meanwhile, or another replica was quicker. The next pass sees which.
            guard try tables.sumBackfills.unsummedDays(event: day.event, in: day.times) == [day] else { return }
            // The name's row keeps a deletion from running meanwhile.
            try tables.names.addToTotals([day.event: 0])
            guard try tables.sumBackfills.markBackfilled(day) else { return }
            if tables.hasConcurrentWriters {
                try tables.sums.appendDeltas(missing)
            } else {
                try tables.sums.add(missing)
            }
        }
    }
}
