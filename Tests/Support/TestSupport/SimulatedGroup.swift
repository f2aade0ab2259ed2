import Glibc

/// A growing group of devices, each of which succeeds with the same chance.
///
/// It draws the gaps between the devices that succeed, which is quicker than a draw for each.
package struct SimulatedGroup {
    private let rate: Double
    private var random: SeededRandom
    private var nextToSucceed = 0
    private var successes = 0

    package init(rate: Double, using random: inout SeededRandom) {
        self.rate = rate
        self.random = SeededRandom(seed: random.next())
        drawNext()
    }

    /// How many of the first so many devices succeed. That number must not fall from one call to the next.
    package mutating func successes(among devices: Int) -> Int {
        while nextToSucceed <= devices {
            successes += 1
            drawNext()
        }
        return successes
    }

    private mutating func drawNext() {
        let uniform = Double((random.next() >> 11) + 1) * 0x1p-53
        nextToSucceed += 1 + Int(log(uniform) / log(1 - rate))
    }
}
