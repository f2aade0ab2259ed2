import Storage
import TestSupport
import Testing

@testable import Config

/// Simulated experiments, whose guard looks again after every few devices.
@Suite struct WatchedGuardTests {
    private static let runs = 500

    @Test(arguments: [0.002, 0.02, 0.2])
    func aHarmlessChangeIsRarelyRolledBack(crashRate: Double) {
        var random = SeededRandom(seed: 1)
        let rolledBack = (0..<Self.runs).count { _ in
            treatedAtRollback(rates: (crashRate, crashRate), upTo: 20_000, using: &random) != nil
        }
        print("Crash rate \(crashRate) in both groups: rolled back in \(rolledBack) of \(Self.runs) runs")
        #expect(rolledBack <= Self.runs / 20)
    }

    @Test func aTripledCrashRateIsRolledBackEarly() {
        var random = SeededRandom(seed: 2)
        let treated = (0..<Self.runs).compactMap { _ in
            treatedAtRollback(rates: (0.02, 0.06), upTo: 4999, using: &random)
        }
        let sorted = treated.sorted()
        print(
            "Tripled crash rate: rolled back in \(treated.count) of \(Self.runs) runs, when at most",
            sorted.dropFirst(Self.runs / 2).prefix(1), "devices had it in half of them, and",
            sorted.dropFirst(Self.runs * 95 / 100 - 1).prefix(1), "in 95 %")
        #expect(treated.count >= Self.runs * 95 / 100)
    }

    /// How many devices have the new value when the guard trips, or nil if it has not by `limit`.
    private func treatedAtRollback(
        rates: (control: Double, treatment: Double), upTo limit: Int, using random: inout SeededRandom
    ) -> Int? {
        var control = SimulatedGroup(rate: rates.control, using: &random)
        var treatment = SimulatedGroup(rate: rates.treatment, using: &random)
        var size = 0
        while true {
            size += 5 + size / 100
            guard size <= limit else { return nil }
            let counts = ConfigExperiment.Counts(
                control: .init(devices: size, guarded: control.successes(among: size)),
                treatment: .init(devices: size, guarded: treatment.successes(among: size)))
            if counts.tripsGuard { return size }
        }
    }
}
