import Platform
import Storage

/// Counts the requests that this process is answering, for each idempotency key.
final class RunningTries: Sendable {
    private let counts = Locked<[ReplyId: Int]>([:])

    func count(of key: ReplyId) -> Int { counts.withLock { $0[key] ?? 0 } }

    func begin(_ key: ReplyId) { counts.withLock { $0[key, default: 0] += 1 } }

    func end(_ key: ReplyId) {
        counts.withLock { counts in
            let count = counts[key, default: 0] - 1
            counts[key] = count > 0 ? count : nil
        }
    }
}
