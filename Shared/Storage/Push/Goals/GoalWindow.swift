import ParseCore

/// The time in which one device's goal events count.
package struct GoalWindow: Sendable {
    package let installation: Int64
    package let group: GoalGroup
    /// When the push was due for the device.
    package let start: Timestamp

    package init(installation: Int64, group: GoalGroup, start: Timestamp) {
        self.installation = installation
        self.group = group
        self.start = start
    }
}

/// Some windows of one measurement, which are stored together.
package struct GoalWindowRow: Sendable {
    package let id: Int64
    package let goal: Int64
    package let measurement: Int64
    /// When the first of the windows starts, and the last one ends.
    package let startsAt: Timestamp
    package let endsAt: Timestamp
    package let length: Duration
    /// In the order of the installations' keys.
    package let windows: [GoalWindow]
}

/// Each window is three variable-length integers: its key and its start as differences from the window before, and its group.
extension [GoalWindow] {
    var packed: [UInt8] {
        var output: [UInt8] = []
        var previous = GoalWindow(installation: 0, group: .targeted, start: .epoch)
        for window in self {
            output.appendVarint(window.installation - previous.installation)
            output.appendVarint(window.start.milliseconds - previous.start.milliseconds)
            output.appendVarint(Int64(window.group.rawValue))
            previous = window
        }
        return output
    }

    /// It stops at anything that cannot be read, so that a damaged row holds up no other.
    init(packed bytes: [UInt8]) {
        self = []
        var reader = VarintReader(unread: bytes[...])
        while let key = reader.read(), let start = reader.read(),
            let group = reader.read().flatMap({ GoalGroup(rawValue: Int(clamping: $0)) })
        {
            append(
                GoalWindow(
                    installation: key &+ (last?.installation ?? 0), group: group,
                    start: Timestamp(milliseconds: start &+ (last?.start.milliseconds ?? 0))))
        }
    }
}
