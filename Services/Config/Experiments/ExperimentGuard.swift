import ConfigModel
import ParseCore
import Platform
import Runtime
import Storage

/// Rolls back each experiment whose totals trip its guard.
///
/// It goes by what is stored, so any replica takes over from one that has died between counting and rolling back.
struct ExperimentGuard: Sendable {
    private static let author = "belfry guard"
    private static let pollInterval = Duration.seconds(1)

    let wakeup: Wakeup
    let config: LiveConfig
    let publisher: Publisher
    let storage: ConfigStorage
    let limits: Limits

    /// Runs until the task is cancelled.
    func run() async {
        await repeatUntilCancelled("Guarding config experiments") {
            if config.snapshot.experimentCount > 0 {
                let running = try await storage.read { try $0.experiments.running() }
                for experiment in running where experiment.counts.tripsGuard { try await rollBack(experiment) }
            }
            await wakeup.wait(upTo: Self.pollInterval)
        }
    }

    private func rollBack(_ experiment: ConfigExperiment) async throws {
        let objectId = experiment.objectId
        let name = experiment.parameter
        let event = experiment.guardEvent?["event"]?.string ?? ""
        let message = "Roll back the experiment on \(name.quoted): more devices with its value sent \(event.quoted)"
        var commit = CommitOptions(author: Self.author, message: message, limits: limits)
        commit.endReason = .guardTripped
        commit.asksBeforeSave = false
        let caller = JSONObject.backgroundCaller.naming(experiment: objectId, on: name, as: .rolledBack)
        let published = try await publisher.publish(commit, for: caller) { current, store in
            // Another replica may have ended it, or counted more, since it was read.
            guard current[name]?.experiment?.objectId == objectId,
                try store.experiments.lock(objectIds: [objectId]).first?.counts.tripsGuard == true
            else { return current }
            return current.changing(name) { $0.experiment = nil }
        }
        guard published.isNew else { return }
        Log.warning(
            "The guard has rolled back the experiment \(objectId) on \(name.quoted), as version \(published.number).")
    }
}
