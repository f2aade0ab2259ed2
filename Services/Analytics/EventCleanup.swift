import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// Removes old raw events, expired ids and replies, and the rows of deleted events, in steps short enough not to hold up
/// ingest.
struct EventCleanup: Sendable {
    private static let stepSize = 1000
    /// A message in an outbox waits at least this long for its service to take it.
    private static let minMessageLifetime = Duration.seconds(86_400)

    let storage: AnalyticsStorage
    let retention: Duration
    let wakeup = Wakeup()

    func run() async {
        await repeatUntilCancelled("Removing old events") {
            let hasMore = try await storage.write(step)
            if !hasMore { await wakeup.wait(upTo: min(max(retention, .seconds(1)), .seconds(30))) }
        }
    }

    /// Returns whether more may be left to remove.
    private func step(in tables: AnalyticsTables) throws -> Bool {
        guard try tables.tryLockCleanup() else { return false }
        let uptime = try tables.recordUptime()
        let abandoned = uptime.times(olderThan: max(retention, Self.minMessageLifetime))
        let hasMoreMessages =
            try removeMessages(from: tables.openReports, whose: \.receivedAt, liesIn: abandoned)
            || removeMessages(from: tables.automationEvents, whose: \.receivedAt, liesIn: abandoned)
            || removeMessages(from: tables.pushGoalEvents, whose: \.receivedAt, liesIn: abandoned)
            || removeMessages(from: tables.configExperimentEvents, whose: \.receivedAt, liesIn: abandoned)
        let expired = PartitionSchedule(retention: retention)
            .timesToDelete(among: uptime.times(olderThan: retention), partitions: try tables.partitions.all())
        let hasMoreEvents = try expired.contains { try tables.events.remove(in: $0, limit: Self.stepSize) }
        let hasMoreDeleted = try tables.names.removeRowsOfDeleted(limit: Self.stepSize)
        let hasMoreIds = try tables.requestIds.removeExpired(longestLived: .eventId, by: uptime, limit: Self.stepSize)
        let hasMoreReplies = try tables.replies.removeExpired(by: uptime, limit: Self.stepSize)
        return hasMoreMessages || hasMoreEvents || hasMoreDeleted || hasMoreIds || hasMoreReplies
    }

    private func removeMessages<Table: OutboxTable>(
        from outbox: Table, whose arrival: (Table.Message) -> Timestamp, liesIn times: [Range<Timestamp>]
    ) throws -> Bool {
        let abandoned = try outbox.waiting(after: 0, limit: Self.stepSize)
            .filter { message in times.contains { $0.contains(arrival(message)) } }
        try outbox.remove(abandoned)
        return abandoned.count == Self.stepSize
    }
}
