import ParseCore
import Platform
import Storage
import TimeZones

/// Counts the devices that the sending policy would stop or hold, each at the time when it would be due.
struct PolicyPreview {
    /// What holds for every device of one zone in one arm.
    private struct ZoneStatus {
        let arm: Arm?
        let isHeld: Bool
        /// The policy at the time of sending, which is after any quiet hours.
        let whenSent: LocalPolicy
    }

    private let policy: SendingPolicy
    private let scope: PolicyScope
    private let schedules: [(arm: Arm?, schedule: Schedule)]
    private let createdAt: Timestamp
    private let statusByZone = BoundedCache<String?, [ZoneStatus]>(capacity: 2048)
    private var capped = 0
    private var held = 0

    init(_ policy: SendingPolicy, of request: PushRequest, createdAt: Timestamp) {
        self.policy = policy
        self.createdAt = createdAt
        let scope = policy.limitsNothing ? PolicyScope() : PolicyScope(of: request)
        self.scope = scope
        schedules = request.arms.filter { scope.binds($0, pushType: nil) }.map { ($0, request.variant($0).schedule) }
    }

    var needsSends: Bool { !schedules.isEmpty && !policy.caps.isEmpty }

    /// In an experiment, it is enough that it holds in one arm.
    mutating func count(_ recipient: Recipient, sends: [CountedSend]) {
        guard !schedules.isEmpty else { return }
        let zoneName = recipient.timeZone
        let inZone = statusByZone.value(for: zoneName) {
            schedules.compactMap { status(of: $0.schedule, arm: $0.arm, in: zoneName) }
        }
        let statuses = inZone.filter { scope.binds($0.arm, pushType: recipient.pushType) }
        if statuses.contains(where: \.isHeld) { held += 1 }
        if statuses.contains(where: { $0.whenSent.isFull(with: sends) }) { capped += 1 }
    }

    var json: JSON { ["capped": JSON(capped), "held": JSON(held)] }

    /// Nil if nothing would be sent in that zone.
    private func status(of schedule: Schedule, arm: Arm?, in zoneName: String?) -> ZoneStatus? {
        guard case .at(let due) = schedule.dueTime(in: zoneName.flatMap(Zone.init(name:))) else { return nil }
        let whenDue = LocalPolicy(policy, zoneName: zoneName, at: max(due, createdAt))
        guard let release = whenDue.quietUntil else { return ZoneStatus(arm: arm, isHeld: false, whenSent: whenDue) }
        return ZoneStatus(arm: arm, isHeld: true, whenSent: LocalPolicy(policy, zoneName: zoneName, at: release))
    }
}
