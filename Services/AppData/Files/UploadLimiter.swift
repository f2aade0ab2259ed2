import ParseCore
import Platform
import Storage

/// Bounds what the uploads of one process take together, of its memory and of the database's time.
final class UploadLimiter: Sendable {
    private struct Counts {
        var total = 0
        var byUser: [String: Int] = [:]
    }

    /// Each upload holds less than two chunks in memory.
    private static let maxUploads = 512
    private static let maxUploadsPerUser = 64

    /// Large writes take turns here, so that any other write waits for one of them at most.
    let largeWrites = FairQueue(maxPause: .zero)
    private let counts = Locked(Counts())

    /// Runs `upload`, unless too many are under way.
    func admitting<Value>(userId: String?, _ upload: () async throws -> Value) async throws -> Value {
        let isAdmitted = add(1, for: userId)
        defer { add(-1, for: userId) }
        guard isAdmitted else { throw ParseError(.tryLater, "Too many uploads are under way. Try again shortly.") }
        return try await upload()
    }

    /// Returns whether the counts are then within their limits.
    @discardableResult
    private func add(_ change: Int, for userId: String?) -> Bool {
        counts.withLock { counts in
            counts.total += change
            guard let userId else { return counts.total <= Self.maxUploads }
            let count = counts.byUser[userId, default: 0] + change
            counts.byUser[userId] = count > 0 ? count : nil
            return counts.total <= Self.maxUploads && count <= Self.maxUploadsPerUser
        }
    }
}
