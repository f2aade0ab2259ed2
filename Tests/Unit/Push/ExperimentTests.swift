import AnalyticsModel
import ParseCore
import Storage
import TestSupport
import Testing

@testable import Push

@Suite struct StatisticsTests {
    @Test(arguments: [(500.0, 3.8551), (5000, 3.0352), (1_000_000, 3.6565)])
    func theMultiplierIsThatOfTheConfidenceSequence(size: Double, expected: Double) {
        #expect(abs(ConfidenceSequence.multiplier(size: size) - expected) < 0.00005)
    }

    @Test(arguments: [
        ((500, 5000), (600, 5000), 0.000842, 0.039158), ((600, 5000), (500, 5000), -0.039158, -0.000842),
        ((0, 0), (0, 0), -1, 1), ((0, 0), (5, 50), -1, 1), ((0, 100), (0, 100), -1, 1),
    ])
    func theIntervalHasItsWorkedValues(a: (Int, Int), b: (Int, Int), low: Double, high: Double) {
        let interval = RateComparison(a: Rate(a.0, of: a.1), b: Rate(b.0, of: b.1)).interval
        #expect(abs(interval.low - low) < 0.0000005 && abs(interval.high - high) < 0.0000005)
    }

    @Test func aSmallGroupWithoutOpensDoesNotSeemCertain() {
        let interval = RateComparison(a: Rate(0, of: 100), b: Rate(20, of: 1900)).interval
        #expect(interval.low < 0)
    }

    @Test(
        arguments: [
            ((500, 5000), (600, 5000), .b), ((600, 5000), (500, 5000), .a), ((500, 5000), (590, 5000), nil),
            ((0, 29), (29, 29), nil), ((0, 1000), (9, 1000), nil), ((0, 40), (40, 40), .b),
            // χ² is 10.69 and 10.85.
            ((50, 1000), (200, 859), .b), ((50, 1000), (200, 858), nil),
        ] as [((Int, Int), (Int, Int), RateComparison.Group?)])
    func aWinnerNeedsEnoughEvidenceAndEvenArms(a: (Int, Int), b: (Int, Int), winner: RateComparison.Group?) {
        #expect(
            RateComparison(a: Rate(a.0, of: a.1), b: Rate(b.0, of: b.1)).winner == winner)
    }

    @Test(arguments: [
        (0, 100_000, 34), (50, 100_000, 34), (200, 100_000, 7), (1000, 100_000, 1), (50, 500, 100), (50, 0, 100),
    ])
    func rarerOpensNeedALargerTest(opensInAThousand: Int, audience: Int, percent: Int) {
        #expect(
            SampleSize(baseline: Rate(opensInAThousand, of: 1000)).percent(ofAudience: audience)
                == percent)
    }
}

@Test(arguments: [(nil, true), (59, true), (60, false)] as [(Int?, Bool)])
func aTestOfTimesIsComparableOnceItsWaitIsOver(secondsSinceEnd: Int?, isTooEarly: Bool) {
    let now = Timestamp.epoch + .seconds(1000)
    let endedAt = secondsSinceEnd.map { now - .seconds($0) }
    let counts = Campaign(key: 1, state: .running, planAt: now, now: now).counts
    let report = ExperimentState(secondsUntilComparable: 60).report(counts: counts, endedAt: endedAt, now: now)
    #expect((report["comparableAt"] != nil) == isTooEarly)
}

/// Simulated tests that someone watches, with 200 looks at each.
@Suite struct WatchedExperimentTests {
    enum Growth: CaseIterable {
        /// Devices open the push as it reaches them, so the arms grow between looks.
        case whileSending
        /// All have been sent to, and the opens come in between looks.
        case afterSending
    }

    private static let looks = 200
    private static let tests = 1000

    @Test(arguments: Growth.allCases)
    func equalArmsRarelyGetAWinner(growth: Growth) {
        var random = SeededRandom(seed: 1)
        let named = (0..<Self.tests).count { _ in
            winners(size: 8200, rates: (0.05, 0.05), growth: growth, using: &random).contains { $0 != nil }
        }
        print("Equal arms, \(growth): a winner in \(named) of \(Self.tests) tests")
        #expect(named <= Self.tests / 20)
    }

    @Test(arguments: [50, 200])
    func theRecommendedSizeFindsATrueLiftFourTimesInFive(opensInAThousand: Int) {
        let baseline = Rate(opensInAThousand, of: 1000)
        let size = SampleSize(baseline: baseline).devicesInEachArm
        var random = SeededRandom(seed: 2)
        let tests = (0..<Self.tests).map { _ in
            winners(size: size, rates: (baseline.value, baseline.value * 1.2), growth: .whileSending, using: &random)
        }
        let found = tests.count { $0.contains(.b) }
        let foundAtTheEnd = tests.count { $0.last == .b }
        print(
            "\(size) in each arm: found in \(found) of \(Self.tests) tests, and by the last look alone in \(foundAtTheEnd)"
        )
        #expect(found >= Self.tests * 4 / 5)
        // The size is made for 800, and chance moves that by 13.
        #expect((760...840).contains(foundAtTheEnd))
    }

    /// The winner at each look.
    private func winners(size: Int, rates: (a: Double, b: Double), growth: Growth, using random: inout SeededRandom)
        -> [RateComparison.Group?]
    {
        let a = openRates(size: size, rate: rates.a, growth: growth, using: &random)
        let b = openRates(size: size, rate: rates.b, growth: growth, using: &random)
        return zip(a, b).map { RateComparison(a: $0, b: $1).winner }
    }

    /// One arm at each look.
    private func openRates(size: Int, rate: Double, growth: Growth, using random: inout SeededRandom) -> [Rate] {
        var arm = SimulatedGroup(rate: rate, using: &random)
        return (1...Self.looks).map { look in
            let seen = size * look / Self.looks
            return Rate(arm.successes(among: seen), of: growth == .whileSending ? seen : size)
        }
    }
}

@Suite struct ArmAssignmentTests {
    /// Every third device is on FCM.
    private func assignArms(pages: [Int], percent: Double) -> [AudienceMember] {
        var split = AudienceSplit()
        var random = SystemRandomNumberGenerator()
        return pages.flatMap { size in
            var members = (0..<Int64(size)).map {
                AudienceMember(
                    gateway: $0 % 3 == 0 ? .fcm : .apns,
                    record: DeliveryRecord(installation: $0, deviceType: .ios, revision: 1))
            }
            split.assign(&members, percent: percent, using: &random)
            return members
        }
    }

    @Test(arguments: [
        ([2], 100, 2), ([10], 20, 2), ([7, 0, 1, 1, 1, 5], 60, 9), ([333, 333, 335], 12.5, 125), ([3], 1, 0),
    ])
    func armsAreEqualInAllAndOnEachGateway(pages: [Int], percent: Double, tested: Int) {
        for _ in 0..<50 {
            let members = assignArms(pages: pages, percent: percent)
            #expect(members.count { $0.record.arm != nil } == tested)
            #expect(members.allSatisfy { ($0.record.arm == nil) == ($0.record.state == .held) })
            for group in [members, members.filter { $0.gateway == .fcm }, members.filter { $0.gateway == .apns }] {
                #expect(abs(group.count { $0.record.arm == .a } - group.count { $0.record.arm == .b }) <= 1)
            }
        }
    }

    /// Each count has a mean of 500 and a deviation of 19, so chance does not reach these bounds.
    @Test func everyRowIsAsLikelyToLandInEitherArm() {
        let assignments = (0..<2000).map { _ in assignArms(pages: [10], percent: 50) }
        for row in 0..<10 {
            for arm in Arm.allCases { #expect((360...640).contains(assignments.count { $0[row].record.arm == arm })) }
        }
    }
}
