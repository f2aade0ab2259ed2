import AnalyticsModel
import TestSupport
import Testing

/// Simulated pushes that change nothing, each with a holdout of 5 %, and 200 looks at its report.
@Suite struct WatchedHoldoutTests {
    enum Growth: CaseIterable {
        /// An automation's groups grow between looks.
        case devicesEnter
        /// A push's groups are whole from the start, and the conversions come in between looks.
        case conversionsArrive
    }

    private static let looks = 200
    private static let runs = 500
    private static let holdoutSize = 1000
    private static let targetedSize = 19_000
    private static let conversionRate = 0.05

    /// A device whose token is dead never converts. `GoalTests` shows that it stays in its group.
    @Test(arguments: Growth.allCases, [0, 0.2])
    func aLiftIsRarelyShownWhereThereIsNone(growth: Growth, deadShare: Double) {
        var random = SeededRandom(seed: 1)
        let rate = Self.conversionRate * (1 - deadShare)
        let shown = (0..<Self.runs).count { _ in showsALift(rates: (rate, rate), growth: growth, using: &random) }
        print("No lift, \(growth), dead tokens \(deadShare): one was shown in \(shown) of \(Self.runs) runs")
        #expect(shown <= Self.runs / 20)
    }

    @Test func aTrueLiftIsShown() {
        var random = SeededRandom(seed: 2)
        let rates = (Self.conversionRate, 2 * Self.conversionRate)
        let shown = (0..<100).count { _ in showsALift(rates: rates, growth: .conversionsArrive, using: &random) }
        #expect(shown >= 95)
    }

    private func showsALift(
        rates: (holdout: Double, targeted: Double), growth: Growth, using random: inout SeededRandom
    ) -> Bool {
        var holdout = SimulatedGroup(rate: rates.holdout, using: &random)
        var targeted = SimulatedGroup(rate: rates.targeted, using: &random)
        return (1...Self.looks).contains { look in
            func rate(of group: inout SimulatedGroup, size: Int) -> Rate {
                let seen = size * look / Self.looks
                return Rate(group.successes(among: seen), of: growth == .devicesEnter ? seen : size)
            }
            let comparison = RateComparison(
                a: rate(of: &holdout, size: Self.holdoutSize), b: rate(of: &targeted, size: Self.targetedSize),
                plannedShareOfB: 0.95)
            return comparison.higherGroup != nil
        }
    }
}
