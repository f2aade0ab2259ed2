import Storage

/// The 97.5th percentile of the normal distribution, which bounds a two-sided 95 % interval.
private let z95 = 1.959964

struct OpenRate {
    var opened = 0
    var sent = 0

    var value: Double { sent > 0 ? Double(opened) / Double(sent) : 0 }

    /// Wilson's 95 % score interval.
    var interval: (low: Double, high: Double) {
        guard sent > 0 else { return (0, 1) }
        let (count, squared) = (Double(sent), z95 * z95)
        let centre = Double(opened) + squared / 2
        let reach = z95 * (count * value * (1 - value) + squared / 4).squareRoot()
        return ((centre - reach) / (count + squared), (centre + reach) / (count + squared))
    }
}

/// Arm B's open rate against arm A's.
struct Comparison {
    /// Below these, a few devices could decide it.
    static let fewestSentToAnArm = 30
    private static let fewestOpens = 10

    let a: OpenRate
    let b: OpenRate

    var difference: Double { b.value - a.value }

    /// Newcombe's hybrid score interval, at 95 %. Unlike the normal approximation, it holds for rates near zero.
    var interval: (low: Double, high: Double) {
        func combined(_ first: Double, _ second: Double) -> Double { (first * first + second * second).squareRoot() }
        return (
            difference - combined(b.value - b.interval.low, a.interval.high - a.value),
            difference + combined(b.interval.high - b.value, a.value - a.interval.low)
        )
    }

    var winner: Arm? {
        guard min(a.sent, b.sent) >= Self.fewestSentToAnArm, a.opened + b.opened >= Self.fewestOpens else { return nil }
        return interval.low > 0 ? .b : interval.high < 0 ? .a : nil
    }
}

/// How large a test must be to show, four times out of five, that one arm is opened a fifth more than the other.
struct TestSize {
    private static let lift = 1.2
    /// The 80th percentile of the normal distribution.
    private static let zForPower = 0.841621
    /// Stands in until a push has been opened.
    private static let assumedRate = 0.05

    let past: OpenRate

    var devicesInEachArm: Int {
        let rate = past.opened > 0 ? min(past.value, 1 / Self.lift) : Self.assumedRate
        let (better, z) = (rate * Self.lift, z95 + Self.zForPower)
        let variance = rate * (1 - rate) + better * (1 - better)
        return Int((z * z * variance / ((better - rate) * (better - rate))).rounded(.up))
    }

    func percent(ofAudience audience: Int) -> Int {
        Int(min(100, (200 * Double(devicesInEachArm) / Double(max(audience, 1))).rounded(.up)))
    }
}
