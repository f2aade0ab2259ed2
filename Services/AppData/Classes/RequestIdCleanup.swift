import Runtime
import Storage

/// Removes the request ids and stored replies that can no longer mark a repeat.
struct RequestIdCleanup {
    private static let batchSize = 1000

    let storage: AppDataStorage

    func run() async {
        await repeatUntilCancelled("Removing old request ids") {
            let hasMore = try await storage.write { tables in
                let uptime = try tables.recordUptime()
                let hasMoreIds = try tables.requestIds.removeExpired(
                    longestLived: .requestId, by: uptime, limit: Self.batchSize)
                let hasMoreReplies = try tables.replies.removeExpired(by: uptime, limit: Self.batchSize)
                return hasMoreIds || hasMoreReplies
            }
            if !hasMore { try await Task.sleep(for: .seconds(30)) }
        }
    }
}
