import ParseCore

/// A comparison of two values of a config parameter, with its totals.
package struct ConfigExperiment: Sendable {
    /// The numbers are stored.
    package enum State: Int, CaseIterable, Sendable {
        case running = 0
        case stopped = 1
        case shipped = 2
        case rolledBack = 3
    }

    /// The names are stored, and shown in reports.
    package enum EndReason: String, Sendable {
        case stopped = "Stopped"
        case shipped = "Shipped"
        case guardTripped = "GuardTripped"
        case parameterDeleted = "ParameterDeleted"
        case madeSecret = "MadeSecret"
        case configRolledBack = "ConfigRolledBack"
        /// A release that knows no experiments has written a version, and so left it out.
        case overwritten = "Overwritten"

        package var state: State {
            switch self {
            case .shipped: .shipped
            case .guardTripped: .rolledBack
            case .stopped, .parameterDeleted, .madeSecret, .configRolledBack, .overwritten: .stopped
            }
        }
    }

    package struct Ending: Sendable {
        package let reason: EndReason
        package let at: Timestamp
        package let version: Int
    }

    /// The numbers are stored.
    package enum Group: Int, Sendable {
        case control = 0
        case treatment = 1
    }

    package struct GroupCounts: Equatable, Sendable {
        package var devices: Int
        /// The devices that have sent the goal's event.
        package var converted: Int
        /// The devices that have sent the guard's event.
        package var guarded: Int

        package init(devices: Int = 0, converted: Int = 0, guarded: Int = 0) {
            self.devices = devices
            self.converted = converted
            self.guarded = guarded
        }
    }

    package struct Counts: Equatable, Sendable {
        package var control: GroupCounts
        package var treatment: GroupCounts

        package init(control: GroupCounts, treatment: GroupCounts) {
            self.control = control
            self.treatment = treatment
        }
    }

    package let key: Int64
    package let objectId: String
    package let parameter: String
    /// The share of devices in each group.
    package let percent: Double
    package let goalEvent: JSON?
    package let guardEvent: JSON?
    package let startedAt: Timestamp
    package let startVersion: Int
    /// Nil while it runs.
    package let ending: Ending?
    /// The last version that changed the parameter's plain value or rules while it ran.
    package let controlChangedInVersion: Int?
    package let counts: Counts

    package var state: State { ending?.reason.state ?? .running }
}
