import Runtime
import Storage

/// Removes the sessions, mailed tokens and counts that have expired. None of them has any effect by then.
struct AccountCleanup {
    private static let batchSize = 200

    let storage: AppDataStorage

    func run() async {
        await repeatUntilCancelled("Removing expired sessions and tokens") {
            let hasMore = try await storage.write { tables in
                try tables.sessions.removeExpired(limit: Self.batchSize)
                    || tables.mailTokens.removeExpired(limit: Self.batchSize)
                    || tables.throttles.removeExpired(limit: Self.batchSize)
            }
            if !hasMore { try await Task.sleep(for: .seconds(60)) }
        }
    }
}
