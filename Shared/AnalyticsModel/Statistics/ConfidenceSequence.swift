import Glibc

/// A 95 % interval for the difference of two rates that holds however often someone looks at it: the asymptotic
/// confidence sequence of Waudby-Smith et al., arXiv 2103.06476.
package enum ConfidenceSequence {
    private static let alpha = 0.05
    /// The number of devices at which the interval is narrowest for its standard error. It must not depend on the data.
    private static let tunedSize = 5000.0

    /// How many standard errors the interval reaches to each side, with `size` devices in both groups together: 3.86 at
    /// 500, 3.04 at 5,000 and 3.66 at a million. For a single look it would be 1.96.
    package static func multiplier(size: Double) -> Double {
        let x = size / tunedSize * (-2 * log(alpha) + log(1 - 2 * log(alpha)))
        return (2 * (x + 1) / x * log((x + 1).squareRoot() / alpha)).squareRoot()
    }

    /// How far the interval reaches to each side of the difference.
    package static func margin(rateA: Double, sizeA: Double, rateB: Double, sizeB: Double) -> Double {
        let separate = rateA * (1 - rateA) / sizeA + rateB * (1 - rateB) / sizeB
        // A small group that has had no success yet seems not to vary at all. The rate of both together makes up for that.
        let rate = (rateA * sizeA + rateB * sizeB) / (sizeA + sizeB)
        let pooled = rate * (1 - rate) * (1 / sizeA + 1 / sizeB)
        return multiplier(size: sizeA + sizeB) * max(separate, pooled).squareRoot()
    }
}
