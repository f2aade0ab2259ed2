import AnalyticsModel
import Platform
import Runtime

/// A copy of what another service wants to hear of. It is read only while events come, and at most once in
/// `EventSubscriptions.lifetime`.
final class SubscriptionCache<Subscriptions: Sendable>: Sendable {
    private struct Copy {
        let subscriptions: Subscriptions
        let expiresAt: ContinuousClock.Instant
    }

    private let subject: String
    private let read: @Sendable () async throws -> Subscriptions
    private let copy = Locked<Copy?>(nil)

    /// - Parameter subject: What the log calls them.
    init(of subject: String, read: @escaping @Sendable () async throws -> Subscriptions) {
        self.subject = subject
        self.read = read
    }

    /// While their database does not answer, nobody can change them, so the last copy serves.
    func current() async throws -> Subscriptions {
        let start = ContinuousClock.now
        let last = copy.current
        if let last, start < last.expiresAt { return last.subscriptions }
        do {
            let fresh = try await read()
            copy.withLock { $0 = Copy(subscriptions: fresh, expiresAt: start + EventSubscriptions.lifetime) }
            return fresh
        } catch {
            guard let last else { throw error }
            Log.recurring(.warn, "The \(subject) could not be read, so events go by the last known ones: \(error)")
            return last.subscriptions
        }
    }
}
