import ParseCore

/// The devices of one push or one automation, as they are compared by a goal.
package struct GoalMeasurement: Sendable {
    /// Whose report it is in.
    package enum Owner: Hashable, Sendable {
        case campaign(Int64)
        case automation(Int64)
    }

    package let key: Int64
    package let owner: Owner
    /// The key of its goal, which may have been removed once no more events could count.
    package let goal: Int64
    /// The push's `goal` and `holdout_percent`.
    package let settings: JSONObject
    package let createdAt: Timestamp
    /// Whether more windows may be added.
    package var isEnrolling: Bool
    /// When the last window so far ends.
    package var closesAt: Timestamp?
    package var targetedDevices: Int
    package var holdoutDevices: Int
}

/// The group that a device is counted in. The raw values are stored.
package enum GoalGroup: Int, Sendable {
    case targeted, holdout
    /// In an experiment, these two take the place of `targeted`.
    case armA, armB

    package init(targetedIn arm: Arm?) { self = arm.map { $0 == .a ? .armA : .armB } ?? .targeted }
}

/// What a group of devices has done in its windows, or a change to that.
package struct GoalResult: Sendable {
    package var converted = 0
    package var sum = Amount.zero

    package init() {}

    package mutating func add(_ other: GoalResult) {
        converted &+= other.converted
        sum += other.sum
    }
}
