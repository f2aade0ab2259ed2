import Storage

/// Puts devices into an experiment's groups, by a hash of its object id and their installation ids.
///
/// The hash is FNV-1a with SplitMix64's finaliser. A config read draws once for each experiment, and SHA-256 showed in its
/// cost. This formula decides which devices are in every running experiment, so it must never change.
package struct ExperimentDraw: Sendable {
    private let salt: UInt64
    private let percent: Double

    /// - Parameter percent: The share of devices in each group.
    package init(objectId: String, percent: Double) {
        salt = Self.hash("\(objectId).", continuing: 0xCBF2_9CE4_8422_2325)
        self.percent = percent
    }

    /// The device's place in the draw: at least 0, and under 100.
    package func percentile(of installationId: String) -> Double {
        var bits = Self.hash(installationId, continuing: salt)
        // FNV alone gives ids that differ in their last byte nearly the same high bits.
        bits = (bits ^ (bits >> 30)) &* 0xBF58_476D_1CE4_E5B9
        bits = (bits ^ (bits >> 27)) &* 0x94D0_49BB_1331_11EB
        bits ^= bits >> 31
        return Double(bits >> 32) / 0x1p32 * 100
    }

    package func group(of installationId: String) -> ConfigExperiment.Group? {
        let percentile = percentile(of: installationId)
        if percentile < percent { return .treatment }
        return percentile < 2 * percent ? .control : nil
    }

    private static func hash(_ text: String, continuing start: UInt64) -> UInt64 {
        text.utf8.reduce(start) { ($0 ^ UInt64($1)) &* 0x100_0000_01B3 }
    }
}
