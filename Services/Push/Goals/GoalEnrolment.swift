import ParseCore
import Storage

/// Stores the windows of devices whose push is planned or triggered. It works inside its caller's transaction.
///
/// It reads no event and takes no lock but the measurement's, so counting never holds up a push. `GoalWorker` later counts the
/// events that came before a window was stored.
struct GoalEnrolment {
    private struct Device {
        let installation: Int64
        let group: GoalGroup
        let arm: Arm?
    }

    private let tables: PushTables
    private let request: PushRequest

    init(_ tables: PushTables, request: PushRequest) {
        self.tables = tables
        self.request = request
    }

    /// Adds the next devices of a campaign's audience, if it has a goal. The campaign must be locked.
    ///
    /// - Parameters:
    ///   - members: In the order of their keys, and already in their groups.
    ///   - unsendable: The installations that match, but cannot be sent to.
    ///   - earliestStart: No device was due before this.
    func enrol(_ members: [AudienceMember], unsendable: [Int64], in campaign: Campaign, earliestStart: Timestamp) throws
    {
        guard campaign.hasGoal, var measurement = try tables.goalMeasurements.lock(of: .campaign(campaign.key)) else {
            return
        }
        var devices = members.map(\.record).filter { $0.state != .held }.map { record in
            Device(
                installation: record.installation,
                group: record.state == .holdout ? .holdout : GoalGroup(targetedIn: record.arm), arm: record.arm)
        }
        let ofAutomation = try campaign.automation.flatMap { try lockMeasurement(ofAutomation: $0.automation) }
        if let ofAutomation, !unsendable.isEmpty {
            devices += try formerRecipients(among: unsendable, of: ofAutomation.automation)
            devices.sort { $0.installation < $1.installation }
        }
        let windows = try windows(of: devices, earliestStart: earliestStart)
        measurement.isEnrolling = !campaign.isFullyPlanned
        try add(windows, newDevices: windows, to: measurement)
        guard let ofAutomation else { return }
        let automationsWindows = windows.compactMap { window -> GoalWindow? in
            guard window.group != .holdout else { return isTested() ? window : nil }
            return GoalWindow(installation: window.installation, group: .targeted, start: window.start)
        }
        try add(automationsWindows, toAutomations: ofAutomation.measurement)
    }

    /// Adds windows to an automation's measurement, which must be locked. A device counts once, however many it has.
    func add(_ windows: [GoalWindow], toAutomations measurement: GoalMeasurement) throws {
        guard case .automation(let automation) = measurement.owner else { return }
        let windows = windows.sorted { $0.installation < $1.installation }
        var uncounted = try tables.goalMembers.add(
            Set(windows.map(\.installation)), automation: automation, measurement: measurement.key)
        try add(windows, newDevices: windows.filter { uncounted.remove($0.installation) != nil }, to: measurement)
    }

    /// Nil if the automation has been deleted, or has been given another goal since its run was made.
    private func lockMeasurement(ofAutomation key: Int64) throws
        -> (automation: Automation, measurement: GoalMeasurement)?
    {
        guard let measurement = try tables.goalMeasurements.lock(of: .automation(key)),
            measurement.settings == request.measurementSettings
        else { return nil }
        return try tables.automations.find(keys: [key]).first.map { ($0, measurement) }
    }

    /// The devices that were in an earlier run, and have lost their token since. They stay in their groups, because only a
    /// send finds out that a token is dead. Otherwise the holdout alone would keep such devices.
    private func formerRecipients(among keys: [Int64], of automation: Automation) throws -> [Device] {
        let holdout = FixedHoldout(of: automation, percent: request.holdoutPercent)
        return try tables.goalMembers.existing(among: keys, automation: automation.key)
            .map { Device(installation: $0, group: holdout.group(of: $0), arm: nil) }
            .filter { $0.group == .holdout || isTested() }
    }

    /// An experiment's arms take only a share of a run's devices. This draws the same share of those that are compared
    /// with them.
    private func isTested() -> Bool {
        request.experiment?.percent.map { Double.random(in: 0..<100) < $0 } ?? true
    }

    private func windows(of devices: [Device], earliestStart: Timestamp) throws -> [GoalWindow] {
        let zones = request.hasLocalTime ? try tables.installations.timeZones(keys: devices.map(\.installation)) : [:]
        var dueTimes = DueTimeCache(of: request)
        let arms = request.arms
        return devices.map { device in
            // In a test of times, the holdout must have the same mix of times as the arms.
            let arm = device.arm ?? arms.randomElement() ?? nil
            var start = earliestStart
            if case .at(let dueAt) = dueTimes.dueTime(of: arm, in: zones[device.installation]) {
                start = max(dueAt, earliestStart)
            }
            return GoalWindow(installation: device.installation, group: device.group, start: start)
        }
    }

    private func add(_ windows: [GoalWindow], newDevices: [GoalWindow], to stored: GoalMeasurement) throws {
        guard let length = request.goal?.length else { return }
        var measurement = stored
        let heldOut = newDevices.count { $0.group == .holdout }
        measurement.holdoutDevices += heldOut
        measurement.targetedDevices += newDevices.count - heldOut
        if let lastStart = windows.map(\.start).max() {
            measurement.closesAt = max(lastStart + length, measurement.closesAt ?? .epoch)
        }
        try tables.goalWindows.insert(windows, lasting: length, of: measurement)
        try tables.goalMeasurements.save(measurement)
    }
}
