import ParseModel

/// A campaign's totals. What is pending is derived, so the parts always add up to what was targeted.
package struct Tally: Sendable {
    package struct Counts: Equatable, Sendable {
        package var targeted = 0
        package var sent = 0
        package var failed = 0
        package var cancelled = 0

        package var pending: Int { targeted - sent - failed - cancelled }
    }

    /// Reasons are a gateway's words, so their number is bounded here.
    private static let mostReasons = 50

    private var counts = [Counts](repeating: Counts(), count: DeviceType.allCases.count)
    /// How many devices failed for each reason.
    package private(set) var reasons: [String: Int] = [:]

    package var byDeviceType: [(type: DeviceType, counts: Counts)] {
        zip(DeviceType.allCases, counts).filter { $1.targeted > 0 }
    }

    package var total: Counts {
        counts.reduce(into: Counts()) { total, part in
            total.targeted += part.targeted
            total.sent += part.sent
            total.failed += part.failed
            total.cancelled += part.cancelled
        }
    }

    package mutating func target(_ slot: Slot) { counts[slot.deviceType.rawValue].targeted += 1 }

    /// Counts the slot's outcome, if it has one now. Call it each time that an open slot has changed.
    package mutating func record(_ slot: Slot) {
        let type = slot.deviceType.rawValue
        switch slot.state {
        case .pending, .blocked: break
        case .sent: counts[type].sent += 1
        case .cancelled: counts[type].cancelled += 1
        case .failed:
            counts[type].failed += 1
            let reason = slot.reason.flatMap { reasons[$0] != nil || reasons.count < Self.mostReasons ? $0 : nil }
            reasons[reason ?? "Other", default: 0] += 1
        }
    }

    func nonZero(_ count: (Counts) -> Int) -> JSON? {
        let members = byDeviceType.filter { count($0.counts) > 0 }.map { ($0.type.name, JSON(count($0.counts))) }
        return members.isEmpty ? nil : .object(JSONObject(members))
    }
}

extension Tally {
    var storedForm: JSON {
        let types = byDeviceType.map { type, counts in
            (type.name, JSON.array([counts.targeted, counts.sent, counts.failed, counts.cancelled].map(JSON.init)))
        }
        return ["types": .object(JSONObject(types)), "reasons": .object(JSONObject(reasons.map { ($0, JSON($1)) }))]
    }

    init(storedForm json: JSON?) {
        for (name, list) in json?["types"]?.object ?? [:] {
            guard let type = DeviceType(name: name), let parts = list.array?.compactMap(\.int), parts.count == 4
            else { continue }
            counts[type.rawValue] = Counts(targeted: parts[0], sent: parts[1], failed: parts[2], cancelled: parts[3])
        }
        for (reason, count) in json?["reasons"]?.object ?? [:] { reasons[reason] = count.int }
    }
}
