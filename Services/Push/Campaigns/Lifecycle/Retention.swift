import ParseAPI
import ParseCore
import Runtime
import Storage

/// The worker that removes old pushes and opens, and expired request ids, replies and behaviour sets. Its transactions
/// are too short to hold up other writes.
struct Retention: Sendable {
    /// One transaction removes at most this many campaigns, and this many chunks.
    private static let batchSize = 200
    /// A set among a million installations has 250 rows.
    private static let setsPerBatch = 10

    let storage: PushStorage
    /// How long a push is kept after it has ended.
    let period: Duration
    /// How long it is kept that a device has opened a push, which is as long as an event is.
    let periodOfOpens: Duration

    func run() async {
        await repeatUntilCancelled("Removing old pushes") {
            let hasMore = try await storage.writeCampaigns { tables in
                let uptime = try tables.recordUptime()
                let hasMoreIds = try tables.requestIds.removeExpired(
                    longestLived: .idempotencyKey, by: uptime, limit: 5 * Self.batchSize)
                let hasMoreReplies = try tables.replies.removeExpired(by: uptime, limit: 5 * Self.batchSize)
                for times in uptime.times(olderThan: period) {
                    let hasMorePushes = try removeCampaigns(endedIn: times, from: tables)
                    if hasMorePushes { return true }
                }
                let hasMoreOpens = try uptime.times(olderThan: periodOfOpens).contains {
                    try tables.pushOpens.remove(in: $0, limit: 5 * Self.batchSize)
                }
                let hasMoreSets = try tables.behaviourSets.removeExpired(limit: Self.setsPerBatch)
                return hasMoreIds || hasMoreReplies || hasMoreOpens || hasMoreSets
            }
            if !hasMore { try await Task.sleep(for: min(max(period, .seconds(1)), .seconds(30))) }
        }
    }

    /// Removes one batch, and returns whether more may be left.
    private func removeCampaigns(endedIn times: Range<Timestamp>, from tables: PushTables) throws -> Bool {
        let keys = try tables.campaigns.lockIfFree(endedIn: times, limit: Self.batchSize)
        guard !keys.isEmpty else { return false }
        let chunks = try tables.chunks.first(Self.batchSize, campaigns: keys)
        // The last campaign that has given a chunk may have more.
        let unfinished = chunks.count == Self.batchSize ? chunks.last?.campaign : nil
        // The status row goes with the first chunks, so that nobody can see or resume a push that is half removed.
        for key in keys where key <= unfinished ?? .max { try tables.objects(.pushStatus).delete(key: key) }
        try tables.chunks.delete(chunks)
        try tables.campaigns.delete(keys: keys.filter { $0 < unfinished ?? .max })
        return unfinished != nil || keys.count == Self.batchSize
    }
}
