import ConfigModel
import ParseCore
import Platform
import Storage
import TestSupport
import Testing

@testable import Config

@Suite struct ConfigExperimentRuleTests {
    @Test func neitherOrderNorRepeatsChangeTheCounts() {
        var random = SeededRandom(seed: 1)
        for _ in 0..<500 {
            let observations = (0..<random.number(below: 7)).map { _ in
                Observation(
                    kind: random.pick([.read, .goalEvent, .guardEvent]),
                    at: Timestamp(milliseconds: Int64(random.number(below: 4))), installationId: "a", installation: 1)
            }
            func follows(_ kind: Observation.Kind) -> Int {
                let reads = observations.filter { $0.kind == .read }
                return observations.contains { event in event.kind == kind && reads.contains { $0.at <= event.at } }
                    ? 1 : 0
            }
            let empty = ConfigExperiment.GroupCounts()
            var counts = ConfigExperiment.Counts(control: empty, treatment: empty)
            var stored: Participant?
            for observation in (observations + observations).shuffled(using: &random) {
                var participant = stored ?? Participant(group: .treatment)
                participant.add(observation)
                counts.addGains(from: stored, to: participant)
                stored = participant
            }
            let expected = ConfigExperiment.GroupCounts(
                devices: follows(.read), converted: follows(.goalEvent), guarded: follows(.guardEvent))
            #expect(counts.treatment == expected && counts.control == empty)
        }
    }

    @Test func theDrawNeverChanges() {
        #expect(ExperimentDraw(objectId: "k3Jd9sLq0P", percent: 25).percentile(of: "sample-ipad") == 87.93582010548562)
    }

    /// The ids are as alike as ids can be, and so are the two experiments'.
    @Test func theDrawIsEvenAndAnewForEachExperiment() {
        let draws = ["aaaaaaaaa1", "aaaaaaaaa2"].map { ExperimentDraw(objectId: $0, percent: 25) }
        var cells: [[ConfigExperiment.Group?]: Double] = [:]
        for number in 0..<32_000 { cells[draws.map { $0.group(of: "device-\(number)") }, default: 0] += 1 }
        #expect(cells.count == 9)
        for (groups, count) in cells {
            let expected = groups.reduce(32_000.0) { $0 * ($1 == nil ? 0.5 : 0.25) }
            #expect(abs(count - expected) < 4 * expected.squareRoot(), "\(groups)")
        }
    }

    @Test func madeUpIdsFillOnlySoMuchMemory() async throws {
        try await withDatabase { location in
            let stores = try await Stores(location)
            let counter = ExperimentCounter(storage: stores.config, guardWakeup: Wakeup())
            let reads = ReadRecorder(counter: counter, pushStorage: ReadOnlyPushStorage(stores.push))
            let padding = String(repeating: "x", count: 1000)
            for number in 0..<20_000 {
                reads.record(installationId: "\(number)\(padding)", experiments: ["a"], at: .now)
            }
            #expect(reads.waitingCount * padding.count < 16 << 20)
            #expect(reads.waitingCount + reads.droppedCount == 20_000)

            await reads.finish()
            reads.record(installationId: padding, experiments: ["a"], at: .now)
            #expect(reads.waitingCount == 1)
            await stores.close()
        }
    }

    @Test(arguments: [0, 300, 60_000, 86_400_000])
    func aHistoryStaysBoundedAndCoversItsWholeTime(maxGapMilliseconds: Int) throws {
        var random = SeededRandom(seed: 2)
        var times: [Timestamp] = []
        var now = Timestamp.epoch
        for _ in 0..<1000 {
            now = now + .milliseconds(random.number(below: maxGapMilliseconds + 1))
            let surplus = Set(ExperimentCounter.surplusPoints(among: times, adding: now, start: .epoch))
            times = times.filter { !surplus.contains($0) } + [now]
            try #require(times.count <= ExperimentCounter.maxHistoryPoints)
        }
        #expect(Set(times).count == times.count)
        let longestGap = zip([.epoch] + times, times).map { $1 - $0 }.max()
        #expect(try #require(longestGap) <= max((now - .epoch) / 40, .seconds(2)))
    }

    @Test(arguments: [
        ((2000, 40), (2000, 120), true),
        ((2000, 40), (2000, 60), false),  // The interval holds zero.
        ((2000, 120), (2000, 40), false),  // The treatment is better.
        ((2000, 40), (200, 60), true),  // Uneven groups are no excuse.
        ((2000, 40), (1, 1), false),  // One device decides nothing.
        ((0, 0), (0, 0), false),
    ])
    func theGuardTripsOnlyOnClearHarm(control: (Int, Int), treatment: (Int, Int), trips: Bool) {
        let counts = ConfigExperiment.Counts(
            control: ConfigExperiment.GroupCounts(devices: control.0, guarded: control.1),
            treatment: ConfigExperiment.GroupCounts(devices: treatment.0, guarded: treatment.1))
        #expect(counts.tripsGuard == trips)
    }
}
