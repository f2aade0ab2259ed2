import Storage

/// Runs one of an import's transactions. Beside a server, it tries again if the database is busy, and then pauses.
func takingTurns<Value>(isShared: Bool, attemptsLeft: Int = 3, _ write: () async throws -> Value) async throws -> Value
{
    guard isShared else { return try await write() }
    do {
        let start = ContinuousClock.now
        let value = try await write()
        // SQLite has no queue for its lock, so a server gets its turn only if the import pauses.
        try await Task.sleep(for: min((.now - start) / 4, .milliseconds(20)) + .milliseconds(2))
        return value
    } catch let error as StorageError where error.kind == .unavailable && attemptsLeft > 0 {
        return try await takingTurns(isShared: isShared, attemptsLeft: attemptsLeft - 1, write)
    }
}
