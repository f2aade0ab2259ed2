import ConfigModel
import ParseCore
import Platform
import Storage

/// Stores observations with the experiments' participants, and keeps their totals and history in step.
struct ExperimentCounter: Sendable {
    /// For how long after an experiment's end the reads and events that were on their way are still taken.
    private static let gracePeriod = Duration.seconds(3600)
    static let maxHistoryPoints = 200

    let storage: ConfigStorage
    /// Signalled when the totals of an experiment trip its guard.
    let guardWakeup: Wakeup

    /// - Parameter observations: By the object id of their experiment.
    func count(_ observations: [String: [Observation]]) async throws {
        guard !observations.isEmpty else { return }
        let counts = try await storage.writeExperiments { store in
            try store.experiments.lock(objectIds: Array(observations.keys)).map { experiment in
                try Self.count(observations[experiment.objectId] ?? [], for: experiment, in: store)
            }
        }
        if counts.contains(where: \.tripsGuard) { guardWakeup.signal() }
    }

    /// Returns the times of the points that a history can do without once it has a new one at `time`.
    ///
    /// The time since the start is cut into steps of a second, which double whenever there would be too many. Each step
    /// keeps its last point.
    static func surplusPoints(among times: [Timestamp], adding time: Timestamp, start: Timestamp) -> [Timestamp] {
        var step: Int64 = 1000
        while (time - start).milliseconds / step >= maxHistoryPoints { step *= 2 }
        return zip(times, times.dropFirst() + [time])
            .filter { point, next in (point - start).milliseconds / step == (next - start).milliseconds / step }
            .map(\.0)
    }

    /// Returns the experiment's totals as they then are.
    private static func count(
        _ observations: [Observation], for experiment: ConfigExperiment, in store: ConfigVersionStore
    ) throws -> ConfigExperiment.Counts {
        let accepted = accepted(observations, by: experiment, now: store.now)
        let stored = try store.participants.find(Set(accepted.map(\.installation)).sorted(), in: experiment)
        let draw = ExperimentDraw(objectId: experiment.objectId, percent: experiment.percent)
        var changed: [Int64: Participant] = [:]
        for observation in accepted {
            let known = changed[observation.installation] ?? stored[observation.installation]
            guard var participant = known ?? draw.group(of: observation.installationId).map(Participant.init) else {
                continue
            }
            participant.add(observation)
            if participant != known { changed[observation.installation] = participant }
        }
        try store.participants.save(changed, in: experiment)

        var counts = experiment.counts
        for (key, participant) in changed { counts.addGains(from: stored[key], to: participant) }
        if counts != experiment.counts {
            try store.experiments.save(counts, of: experiment)
            try addToHistory(counts, of: experiment, in: store)
        }
        return counts
    }

    private static func accepted(_ observations: [Observation], by experiment: ConfigExperiment, now: Timestamp)
        -> [Observation]
    {
        guard let ending = experiment.ending else { return observations }
        // A report keeps the very figures on which its guard acted.
        guard ending.reason != .guardTripped, now < ending.at + gracePeriod else { return [] }
        return observations.filter { $0.at <= ending.at }
    }

    private static func addToHistory(
        _ counts: ConfigExperiment.Counts, of experiment: ConfigExperiment, in store: ConfigVersionStore
    ) throws {
        let times = try store.experimentHistory.times(of: experiment)
        // The newest totals must come last, even if the clock has been set back.
        let time = max(min(store.now, experiment.ending?.at ?? store.now), times.last ?? experiment.startedAt)
        let surplus = surplusPoints(among: times, adding: time, start: experiment.startedAt)
        try store.experimentHistory.add((time, counts), to: experiment, replacing: surplus)
    }
}
