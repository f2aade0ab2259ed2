import ParseCore
import Storage

/// Decides what a `SendResult` means for its device: a final state, or when to try again.
struct RetryPolicy: Sendable {
    /// How long a push without an expiry waits for a gateway that is down.
    static let maxOutage = Duration.seconds(24 * 3600)
    /// How long a push for now or never waits for its turn at a busy push service.
    private static let maxNowOrNeverDelay = Duration.seconds(60)
    private static let maxDoublings = 5

    /// The wait before the first retry.
    let firstDelay: Duration
    let maxAttempts: Int
    /// Spreads retries, so that they do not all come back at once.
    var jitter: @Sendable () -> Double = { .random(in: 0.75...1.25) }

    /// - Parameters:
    ///   - expiry: The epoch stands for a push that must be delivered now or never.
    ///   - waitingSince: When the device became due.
    func apply(
        _ result: SendResult, to record: inout DeliveryRecord, now: Timestamp, expiry: Timestamp?,
        waitingSince: Timestamp
    ) {
        func retry(_ reason: String, after wait: Duration) {
            let isNowOrNever = expiry == .epoch
            guard wait == .zero || !isNowOrNever else { return record.settle(.failed, reason: "Expired", at: now) }
            record.reason = reason
            record.time = dueTime(after: wait, now: now, expiry: expiry)
        }
        func waitOutOutage(_ reason: String, for wait: Duration) {
            let hasDeadline = expiry != nil && expiry != .epoch
            guard hasDeadline || now - waitingSince < Self.maxOutage else {
                return record.settle(.failed, reason: reason, at: now)
            }
            retry(reason, after: wait)
        }
        if !result.mayHaveArrived { record.handedOverAt = nil }
        switch result {
        case .accepted:
            record.settle(.sent, reason: nil, at: now)
        case .tokenDead(let reason, _), .rejected(let reason):
            record.settle(.failed, reason: reason, at: now)
        case .tryNextCredential(let reason):
            record.credentialsTried += 1
            retry(reason, after: .zero)
        case .retryable(let reason, let retryAfter):
            record.attempts += 1
            guard record.attempts < maxAttempts else { return record.settle(.failed, reason: reason, at: now) }
            retry(reason, after: max(backOff(record.attempts - 1), retryAfter ?? .zero))
        case .unavailable(let reason, _, let retryAfter), .throttled(let reason, let retryAfter):
            waitOutOutage(reason, for: max(backOff(record.gatewayWaits), retryAfter ?? .zero))
            record.gatewayWaits += 1
        case .postponed where expiry == .epoch && now - waitingSince >= Self.maxNowOrNeverDelay:
            record.settle(.failed, reason: "Expired", at: now)
        case .postponed where now - waitingSince >= Self.maxOutage:
            waitOutOutage(SendResult.postponedReason, for: backOff(Self.maxDoublings))
        case .postponed:
            // It has had no try yet, so even a push for now or never waits. The wait grows with the age of the backlog,
            // so that a long one is not leased over and over.
            let wait = min(max((now - waitingSince) / 10, firstDelay / 2), backOff(Self.maxDoublings))
            record.reason = SendResult.postponedReason
            record.time = dueTime(after: wait, now: now, expiry: expiry)
        case .overQuota(let reason, let wait):
            waitOutOutage(reason, for: wait)
        case .interrupted(let reason):
            waitOutOutage(reason, for: .zero)
        case .configurationError(let error):
            record.block(reason: error.reason)
        case .withdrawn:
            break
        }
    }

    /// `firstDelay`, doubled for each earlier failure, up to 32 times it.
    func backOff(_ earlierFailures: Int) -> Duration {
        firstDelay * (1 << min(earlierFailures, Self.maxDoublings)) * jitter()
    }

    /// The time of the next attempt. It is never past the expiry, at which the device must fail as expired.
    func dueTime(after wait: Duration, now: Timestamp, expiry: Timestamp?) -> Timestamp {
        let time = now + min(wait, Self.maxOutage)
        return expiry.flatMap { $0.hasPassed(at: time) ? $0 : nil } ?? time
    }
}
