import ConfigModel
import ParseCore
import Platform
import Runtime
import Storage

/// Removes the participants of experiments that ended long ago, and ends those that the config has lost.
struct ExperimentCleanup: Sendable {
    private static let participantLifetime = Duration.seconds(30 * 86_400)
    private static let removalInterval = Duration.seconds(3600)
    private static let removalBatchSize = 5000

    let wakeup = Wakeup()
    let config: LiveConfig
    let storage: ConfigStorage
    let clock: WallClock

    /// Runs until the task is cancelled.
    func run() async {
        var checkedVersion: Int?
        var removedAt = Timestamp.epoch
        await repeatUntilCancelled("Cleaning up after config experiments") {
            let version = config.snapshot.version
            if version != checkedVersion { try await endOverwritten() }
            checkedVersion = version
            let now = clock.now
            if now < removedAt || now - removedAt >= Self.removalInterval {
                try await removeOldParticipants(now: now)
                removedAt = now
            }
            await wakeup.wait(upTo: .seconds(2))
        }
    }

    /// A process of a release that knows no experiments leaves them out of any version that it writes.
    private func endOverwritten() async throws {
        guard try await !storage.read({ try Self.overwritten(in: $0) }).isEmpty else { return }
        let ended = try await storage.write { store in
            let version = try store.newestNumber()
            let lost = try store.experiments.lock(objectIds: try Self.overwritten(in: store))
            for experiment in lost { try store.experiments.end(experiment, reason: .overwritten, version: version) }
            return lost
        }
        for experiment in ended {
            Log.warning("The experiment \(experiment.objectId) has stopped, since an older release wrote the config.")
        }
    }

    /// The object ids of the experiments that count as running, but that the newest version lacks.
    private static func overwritten(in store: ConfigVersionStore) throws -> [String] {
        let running = try store.experiments.running()
        guard !running.isEmpty else { return [] }
        let newest = try store.document(try store.newestNumber())
        return running.filter { newest[$0.parameter]?.experiment?.objectId != $0.objectId }.map(\.objectId)
    }

    private func removeOldParticipants(now: Timestamp) async throws {
        for experiment in try await storage.read({ try $0.experiments.withParticipants() }) {
            guard let ending = experiment.ending, ending.at + Self.participantLifetime <= now else { continue }
            while try await removeSomeParticipants(of: experiment) { try Task.checkCancellation() }
        }
    }

    /// Returns whether any may be left.
    private func removeSomeParticipants(of experiment: ConfigExperiment) async throws -> Bool {
        try await storage.writeExperiments { store in
            _ = try store.experiments.lock(objectIds: [experiment.objectId])
            if try store.participants.removeSome(from: experiment, limit: Self.removalBatchSize) > 0 { return true }
            try store.experiments.noteParticipantsRemoved(of: experiment)
            return false
        }
    }
}
