import ParseAPI
import ParseCore
import Runtime
import Storage

/// The config service's part of `/metrics`.
struct ConfigMetrics: Sendable {
    let config: LiveConfig
    let reads: ReadRecorder
    let storage: ConfigStorage
    let events: Outbox<TrackedEventOutbox>
    let clock: WallClock

    /// They are apart, so that what is in memory is still reported while the database is away.
    var sources: [Metric.Source] { [{ inMemory }, { try await stored() }, { try await eventQueue() }] }

    private var inMemory: [Metric] {
        [
            Metric(.gauge, "belfry_config_version", "The version being served.", [.init(config.snapshot.version)]),
            Metric(
                .gauge, "belfry_config_reads_waiting", "Config reads that experiments have yet to store.",
                [.init(reads.waitingCount)]),
            Metric(
                .counter, "belfry_config_reads_dropped_total",
                "Config reads that experiments missed, because too many were waiting.", [.init(reads.droppedCount)]),
        ]
    }

    private func eventQueue() async throws -> [Metric] {
        let oldest = try await events.read { try $0.waiting(after: 0, limit: 1).first?.receivedAt }
        let age = oldest.map { max(clock.now - $0, .zero) } ?? .zero
        let help = "For how long the oldest event has waited to be counted by its config experiment."
        return [Metric(.gauge, "belfry_config_experiment_queue_age_seconds", help, [.init(age)])]
    }

    private func stored() async throws -> [Metric] {
        let (calls, experiments, changes) = try await storage.read {
            (try $0.triggerOutbox.backlog(), try $0.experiments.countByState(), try $0.schedule.countByState())
        }
        return Metric.ofWebhooks(calls, service: "config") + [
            Metric(
                .gauge, "belfry_config_experiments", "Config experiments, by state.",
                ConfigExperiment.State.allCases.map { .init(experiments[$0] ?? 0, [("state", $0.name)]) }),
            Metric(
                .gauge, "belfry_config_scheduled_changes", "Scheduled changes of the config, by state.",
                ScheduledChange.State.allCases.map { .init(changes[$0] ?? 0, [("state", $0.name)]) }),
        ]
    }
}
