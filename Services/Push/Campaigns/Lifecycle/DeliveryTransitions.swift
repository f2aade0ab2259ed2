import ParseCore
import Storage

/// How a device's record changes.
extension DeliveryRecord {
    func isDue(at now: Timestamp) -> Bool { state == .pending && time <= now }

    /// Such records are counted in `DeliveryCounts.held`.
    var waitsForQuietHours: Bool { state == .pending && reason == SendingPolicy.quietReason }

    /// Gives the device its final outcome.
    mutating func settle(_ state: State, reason: String?, at time: Timestamp) {
        self.state = state
        self.reason = reason
        self.time = time
    }

    /// Sets the device aside until the campaign is resumed, because its credential was refused.
    mutating func block(reason: String) {
        state = .blocked
        self.reason = reason
        credentialsTried = 0  // Any of them may have been replaced by the time the push is resumed.
    }

    mutating func unblock() {
        state = .pending
        reason = nil
    }
}

/// How a campaign's totals follow its records.
extension DeliveryCounts {
    /// A gateway can give any text as a reason. Once there are this many, new ones are counted as "Other".
    private static let maxReasons = 50

    mutating func countTargeted(_ record: DeliveryRecord) { count(record) { $0.targeted += 1 } }

    /// Counts the record's outcome, if it now has one. Call it after each change to a record that was pending.
    mutating func countOutcome(of record: DeliveryRecord) {
        switch record.state {
        case .pending, .blocked, .held, .holdout:
            break
        case .sent:
            count(record) { $0.sent += 1 }
        case .cancelled:
            count(record) { $0.cancelled += 1 }
            cancellationsByReason[record.reason ?? "Other", default: 0] += 1
        case .failed:
            count(record) { $0.failed += 1 }
            failuresByReason[label(for: record.reason), default: 0] += 1
        }
    }

    /// Counts a record that was counted as sent, and that its receipt has now failed.
    mutating func countLateFailure(of record: DeliveryRecord) {
        count(record) { $0.sent -= 1 }
        countOutcome(of: record)
    }

    mutating func countOpen(of record: DeliveryRecord) { count(record) { $0.opened += 1 } }

    private mutating func count(_ record: DeliveryRecord, _ change: (inout Counts) -> Void) {
        change(&self[record.deviceType])
        if let arm = record.arm { change(&byArm[arm, default: Counts()]) }
    }

    private func label(for reason: String?) -> String {
        guard let reason, failuresByReason[reason] != nil || failuresByReason.count < Self.maxReasons else {
            return "Other"
        }
        return reason
    }
}
