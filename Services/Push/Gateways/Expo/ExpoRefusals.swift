import Platform

/// Tells, for each push, whether Expo refuses a few strangers' tokens or the push itself. Its answer is the same for both.
final class ExpoRefusals: Sendable {
    private struct Tally {
        var hasAccepted = false
        /// The installations that were refused as unauthorized, up to one more than `maxStrangers`.
        var unauthorized: Set<Int64> = []
        var refusedRequestsInARow = 0
        /// Set once so many requests were refused that dividing further ones is of no use.
        var stop: SendResult?
    }

    private static let maxStrangers = 10
    /// More than it takes to divide a full request down to single messages.
    private static let maxRefusedRequestsInARow = 256
    private static let maxPushes = 10_000

    private let tallies = Locked<[String: Tally]>([:])

    func forget() { tallies.withLock { $0 = [:] } }

    func noteAccepted(pushId: String) {
        update(pushId) { tally in
            tally.hasAccepted = true
            tally.refusedRequestsInARow = 0
            tally.stop = nil
        }
    }

    /// - Parameter error: What the push's other devices get if this refusal is one too many.
    func noteRefusedRequest(pushId: String, error: ConfigurationError) {
        update(pushId) { tally in
            tally.refusedRequestsInARow += 1
            if tally.refusedRequestsInARow >= Self.maxRefusedRequestsInARow { tally.stop = .configurationError(error) }
        }
    }

    /// The result for the devices of a refused request, if it is not to be divided.
    func stop(pushId: String) -> SendResult? { tallies.withLock { $0[pushId]?.stop } }

    /// Notes that Expo has refused this one device as unauthorized, and returns whether the fault seems to be its own:
    /// the push has reached others, and few were refused.
    func isStranger(_ installation: Int64, in request: SendRequest) -> Bool {
        update(request.pushId) { tally in
            if tally.unauthorized.count <= Self.maxStrangers { tally.unauthorized.insert(installation) }
            return (tally.hasAccepted || request.hasReachedOthers) && tally.unauthorized.count <= Self.maxStrangers
        }
    }

    private func update<Value: Sendable>(_ pushId: String, _ change: (inout Tally) -> Value) -> Value {
        tallies.withLock { tallies in
            if tallies.count >= Self.maxPushes { tallies = [:] }
            return change(&tallies[pushId, default: Tally()])
        }
    }
}
