import ParseCore
import Storage

/// Something that a registered device has done, and that one experiment counts.
struct Observation: Sendable {
    enum Kind {
        case read, goalEvent, guardEvent
    }

    let kind: Kind
    let at: Timestamp
    let installationId: String
    /// The key of the installation's row.
    let installation: Int64
}

extension Participant {
    /// Only the first read and the latest events are kept, so neither the order of observations nor a repeat matters.
    mutating func add(_ observation: Observation) {
        let time = observation.at
        switch observation.kind {
        case .read: firstReadAt = min(firstReadAt ?? time, time)
        case .goalEvent: lastGoalAt = max(lastGoalAt ?? time, time)
        case .guardEvent: lastGuardAt = max(lastGuardAt ?? time, time)
        }
    }

    var hasConverted: Bool { counts(eventAt: lastGoalAt) }
    var isGuarded: Bool { counts(eventAt: lastGuardAt) }

    private func counts(eventAt time: Timestamp?) -> Bool {
        guard let time, let firstReadAt else { return false }
        return time >= firstReadAt
    }
}

extension ConfigExperiment.Counts {
    /// Adds what a participant has gained. It never loses anything, since its first read can only move back, and its
    /// latest events only on.
    mutating func addGains(from old: Participant?, to new: Participant) {
        var counts = new.group == .treatment ? treatment : control
        if new.firstReadAt != nil, old?.firstReadAt == nil { counts.devices += 1 }
        if new.hasConverted, old?.hasConverted != true { counts.converted += 1 }
        if new.isGuarded, old?.isGuarded != true { counts.guarded += 1 }
        if new.group == .treatment { treatment = counts } else { control = counts }
    }
}
