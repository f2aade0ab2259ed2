import ParseCore

/// The share of a group of devices that did something, such as open a push or reach a goal.
package struct Rate: Sendable, Equatable {
    package var successes: Int
    package var devices: Int

    package init(_ successes: Int, of devices: Int) {
        self.successes = successes
        self.devices = devices
    }

    package var value: Double { devices > 0 ? Double(successes) / Double(devices) : 0 }
}

/// Compares group B's rate with group A's. Its interval and its winner hold however often someone looks.
package struct RateComparison: Sendable {
    package enum Group: Sendable {
        case a, b
    }

    /// Below these numbers, a few devices could decide the result.
    private static let minDevicesInAGroup = 30
    private static let minSuccesses = 10
    /// χ² with one degree of freedom passes this once in a thousand times.
    private static let chiSquaredLimit = 10.828

    private let a: Rate
    private let b: Rate
    private let plannedShareOfB: Double

    /// - Parameter plannedShareOfB: The share of both groups' devices that the draw should have put in B, from 0 to 1.
    package init(a: Rate, b: Rate, plannedShareOfB: Double = 0.5) {
        self.a = a
        self.b = b
        self.plannedShareOfB = plannedShareOfB
    }

    package var difference: Double { b.value - a.value }

    /// The confidence interval of `difference`. It spans every possible value while a group has no devices, or while
    /// all devices have done the same.
    package var interval: (low: Double, high: Double) {
        guard a.devices > 0, b.devices > 0 else { return (-1, 1) }
        let margin = ConfidenceSequence.margin(
            rateA: a.value, sizeA: Double(a.devices), rateB: b.value, sizeB: Double(b.devices))
        return margin > 0 ? (difference - margin, difference + margin) : (-1, 1)
    }

    /// The difference and its interval, in percentage points to four decimal places.
    package var json: JSONObject {
        func points(_ share: Double) -> JSON { .number((share * 1_000_000).rounded() / 10_000) }
        return ["points": points(difference), "low": points(interval.low), "high": points(interval.high)]
    }

    /// Whether the groups' sizes miss the planned split. Something other than chance has then chosen who is in them,
    /// and their rates cannot be compared.
    package var hasUnevenGroups: Bool {
        let devices = Double(a.devices) + Double(b.devices)
        let gap = Double(b.devices) - devices * plannedShareOfB
        return gap * gap > Self.chiSquaredLimit * devices * plannedShareOfB * (1 - plannedShareOfB)
    }

    /// Whether there are enough devices and successes for the interval to be trusted.
    package var hasEnoughData: Bool {
        min(a.devices, b.devices) >= Self.minDevicesInAGroup && a.successes + b.successes >= Self.minSuccesses
    }

    /// The group whose rate is higher by the whole interval, whatever the split.
    package var higherGroup: Group? {
        guard hasEnoughData else { return nil }
        let interval = interval
        if interval.low > 0 { return .b }
        return interval.high < 0 ? .a : nil
    }

    package var winner: Group? { hasUnevenGroups ? nil : higherGroup }
}
