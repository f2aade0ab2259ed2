import Runtime
import Storage

/// Removes changes within a minute, since they hold copies of rows that may since have been erased.
struct ChangeCleanup {
    private static let interval = Duration.seconds(10)
    /// How far a process can fall behind without having to close its sockets.
    private static let retention = Duration.seconds(40)
    private static let batchSize = 500

    let storage: AppDataStorage

    func run() async {
        await repeatUntilCancelled("Removing old changes of live queries") {
            if try await !storage.read({ try $0.rowChanges.isEmpty() }) { try await removeOldChanges() }
            try await Task.sleep(for: Self.interval)
        }
    }

    private func removeOldChanges() async throws {
        // While nobody is subscribed, nothing else numbers them.
        _ = try await storage.numberRowChanges()
        while try await storage.write({ try $0.rowChanges.removeOlder(than: Self.retention, limit: Self.batchSize) }) {
            try Task.checkCancellation()
        }
    }
}
