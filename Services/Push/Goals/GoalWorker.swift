import ParseAPI
import ParseCore
import Runtime
import Storage

/// The worker that counts the earlier events of new windows, and removes what no goal needs any longer.
///
/// It polls by reading, and hardly at all while there is no goal.
struct GoalWorker: Sendable {
    /// For how long after a window's end a late event still counts.
    private static let maxLateness = Duration.seconds(30 * 86_400)
    /// A window is stored within moments of its start, or within a day if its audience needs a server that is down.
    private static let eventLifetime = Duration.seconds(2 * 86_400)
    private static let pollInterval = Duration.milliseconds(250)
    /// The process that adds a goal wakes its own worker, so this only has to find what a crashed one has left.
    private static let idlePollInterval = Duration.seconds(5)
    private static let cleanupInterval = Duration.seconds(30)
    private static let rowsPerWrite = 1000

    let context: PushContext

    private var storage: PushStorage { context.storage }

    func run() async {
        var cleanedAt = Timestamp.epoch
        await repeatUntilCancelled("Counting goals") {
            let found = try await storage.read { tables in
                let isInUse = try tables.goals.isInUse()
                return (isInUse: isInUse, hasNewWindows: try isInUse && tables.goalWindows.hasNew(), now: tables.now)
            }
            var hasMore = false
            if found.hasNewWindows { hasMore = try await storage.write { try GoalCounter($0).countNewWindows() } }
            if found.isInUse, found.now < cleanedAt || found.now - cleanedAt >= Self.cleanupInterval {
                if try await removeSome() { return }
                cleanedAt = found.now
            }
            if hasMore { return }
            await context.goalWakeup.wait(upTo: found.isInUse ? Self.pollInterval : Self.idlePollInterval)
        }
    }

    /// Returns whether more may be left.
    private func removeSome() async throws -> Bool {
        let uptime = try await storage.write { tables in
            let uptime = try tables.recordUptime()
            let cutoff = uptime.times(olderThan: Self.maxLateness).first?.upperBound ?? .epoch
            try tables.goals.removeUnneeded(closedBefore: cutoff)
            return uptime
        }
        return try await storage.write { tables in
            try tables.goalResults.lock()
            let hasMoreWindows = try uptime.times(olderThan: Self.maxLateness).contains {
                try tables.goalWindows.remove(endedIn: $0, limit: Self.rowsPerWrite)
            }
            let hasMoreEvents = try uptime.times(olderThan: Self.eventLifetime).contains {
                try tables.goalEvents.remove(storedIn: $0, limit: Self.rowsPerWrite)
            }
            return try tables.goalMeasurements.deleteRemoved(limit: Self.rowsPerWrite) || hasMoreWindows
                || hasMoreEvents
        }
    }
}
