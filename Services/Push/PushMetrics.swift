import ParseAPI
import Runtime
import Storage

extension PushContext {
    /// The metrics that are kept in memory have their own source, so that they are reported while the database is down.
    var metrics: [Metric.Source] {
        [
            { [self.resultCounts.metric] + self.gateways.settings.configurations.flatMap(\.metrics) },
            { [self.policyActions.current.metric] },
            { try await self.storage.read { try PushBacklog($0) }.metrics },
            { Metric.ofWebhooks(try await self.storage.triggerOutbox.read { try $0.backlog() }, service: "push") },
        ]
    }
}

extension PushBacklog {
    fileprivate var metrics: [Metric] {
        let waits = queues.map { Metric.Sample($0.wait, [("queue", $0.gateway.label.value)]) }
        return [
            Metric(
                .gauge, "belfry_pushes", "Stored pushes that have not ended, or have failed.",
                pushes.map { Metric.Sample($0.count, [("state", $0.state.rawValue)]) }),
            Metric(
                .gauge, "belfry_push_queue_devices", "Devices of running pushes that have no outcome yet.",
                [Metric.Sample(pendingDevices)]),
            Metric(
                .gauge, "belfry_push_queue_age_seconds", "For how long the oldest due work has waited for its turn.",
                waits + [Metric.Sample(planningWait, [("queue", "planning")])]),
            Metric(
                .gauge, "belfry_pushes_held", "Pushes that wait because a gateway is down.",
                queues.map { Metric.Sample($0.heldPushes, [$0.gateway.label]) }),
        ]
    }
}

extension GatewayKind {
    var label: Metric.Label { ("gateway", self == .web ? "web" : name.lowercased()) }
}
