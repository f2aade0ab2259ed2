import AnalyticsModel
import ParseCore
import Storage

/// The goal's windows that one batch of due triggers opens.
///
/// Whether a trigger gets one must not depend on the device's group, nor on anything that only a send can cause.
struct TriggeredWindows {
    private let measurement: GoalMeasurement
    private let request: PushRequest
    private let audience: TriggeredAudience
    private let holdout: FixedHoldout
    /// The devices that have had a window.
    private var members: Set<Int64>
    private var windows: [GoalWindow] = []

    /// Nil if the push has no goal. The automation must be locked.
    init?(of automation: Automation, request: PushRequest, audience: TriggeredAudience, in tables: PushTables) throws {
        guard request.goal != nil, let measurement = try tables.goalMeasurements.lock(of: .automation(automation.key))
        else { return nil }
        self.measurement = measurement
        self.request = request
        self.audience = audience
        holdout = FixedHoldout(of: automation, percent: request.holdoutPercent)
        members = try tables.goalMembers.existing(among: audience.installations, automation: automation.key)
    }

    mutating func open(
        for wait: DeviceProgress.Wait, of installation: Int64, progress: inout DeviceProgress, trigger: EventTrigger,
        now: Timestamp
    ) {
        let isMember = members.contains(installation)
        // Only a send finds out that a token is dead, so losing one must not end a device's windows.
        let isInAudience =
            audience.exclusions[installation] == nil
            || (isMember && audience.matchingWithoutToken.contains(installation))
        guard isInAudience, progress.openWindow(for: wait, of: trigger, hasHadWindow: isMember, now: now) else {
            return
        }
        members.insert(installation)
        // The goal can be the very event that triggers the push, which must not count as its result.
        let start = max(wait.dueAt, wait.triggeredAt + .milliseconds(1), measurement.createdAt)
        windows.append(GoalWindow(installation: installation, group: holdout.group(of: installation), start: start))
    }

    func store(in tables: PushTables) throws {
        if !windows.isEmpty { try GoalEnrolment(tables, request: request).add(windows, toAutomations: measurement) }
    }
}
