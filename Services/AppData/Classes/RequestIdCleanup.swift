import Runtime
import Storage

/// Removes the request ids that can no longer mark a repeat.
struct RequestIdCleanup {
    private static let batchSize = 1000

    let storage: AppDataStorage

    func run() async {
        await repeatUntilCancelled("Removing old request ids") {
            let hasMore = try await storage.write { tables in
                try tables.requestIds.removeExpired(
                    longestLived: .requestId, by: try tables.recordUptime(), limit: Self.batchSize)
            }
            if !hasMore { try await Task.sleep(for: .seconds(30)) }
        }
    }
}
