import AnalyticsModel

/// How large a test must be to show, four times out of five, that one group's rate is a fifth above the other's.
struct SampleSize {
    private static let lift = 1.2
    /// The 80th percentile of the normal distribution.
    private static let zForPower = 0.841621
    /// The rate that is assumed until any push has been opened, or has reached the goal.
    private static let assumedRate = 0.05

    /// How often devices open a push, or convert, without any change.
    let baseline: Rate

    /// The smallest size that is enough, found by binary search.
    var devicesInEachArm: Int {
        var tooFew = 0
        var enough = 1 << 40
        while enough - tooFew > 1 {
            let middle = (tooFew + enough) / 2
            let size = Double(middle)
            if isEnough(baselineSize: size, betterSize: size) { enough = middle } else { tooFew = middle }
        }
        return enough
    }

    /// The share of an audience that the two arms need together.
    func percent(ofAudience audience: Int) -> Int {
        Int(min(100, (200 * Double(devicesInEachArm) / Double(max(audience, 1))).rounded(.up)))
    }

    /// Whether, four times out of five, the measured difference is beyond the margin once all results are in.
    func isEnough(baselineSize: Double, betterSize: Double) -> Bool {
        let rate = baseline.successes > 0 ? min(baseline.value, 1 / Self.lift) : Self.assumedRate
        let better = rate * Self.lift
        let deviation = (rate * (1 - rate) / baselineSize + better * (1 - better) / betterSize).squareRoot()
        let margin = ConfidenceSequence.margin(rateA: rate, sizeA: baselineSize, rateB: better, sizeB: betterSize)
        return better - rate - Self.zForPower * deviation >= margin
    }
}
