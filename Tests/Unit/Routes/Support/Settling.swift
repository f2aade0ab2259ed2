import APITestSupport
import ParseCore
import Storage

extension InProcessServer {
    /// Sending puts a device off for a moment when it has to wait for another send. That counts as due work.
    private static let shortWait = Duration.milliseconds(500)

    /// Waits until all is done that is due by the clock: events have reached their automations, due triggers and runs have
    /// become pushes, those are planned and sent, and goals are counted. It wakes the workers, so it takes milliseconds and
    /// not their polls.
    ///
    /// Work only moves from each queue that it looks at to a later one, so none can slip past it.
    func settle() async throws {
        let (application, stores) = try parts()
        try await waitUntil("all due work to be done", interval: .milliseconds(2)) {
            application.wakeWorkers()
            guard try await stores.analytics.automationEvents.read({ try $0.waiting(after: 0, limit: 1).isEmpty })
            else {
                return false
            }
            guard
                try await stores.analytics.configExperimentEvents.read({ try $0.waiting(after: 0, limit: 1).isEmpty }),
                try await stores.config.read({ try $0.schedule.firstDue() == nil })
            else { return false }
            guard try await stores.analytics.pushGoalEvents.read({ try $0.waiting(after: 0, limit: 1).isEmpty }) else {
                return false
            }
            return try await stores.push.read {
                try !Self.hasDueAutomations($0) && !Self.hasDuePushes($0) && !$0.goalWindows.hasNew()
            }
        }
    }

    /// Moves the clock on, after and before settling.
    func advance(seconds: Int) async throws {
        try await settle()
        clock.advance(by: .seconds(seconds))
        try await settle()
    }

    private static func hasDueAutomations(_ tables: PushTables) throws -> Bool {
        try tables.automations.agendas().contains { agenda in
            let isDue = (agenda.nextRunAt ?? agenda.firstDueAt).map { $0 <= tables.now } ?? false
            return agenda.state == .deleted || agenda.hasFirstTokens || (agenda.state == .active && isDue)
        }
    }

    private static func hasDuePushes(_ tables: PushTables) throws -> Bool {
        guard try tables.backlog.planningDueSince() == nil else { return true }
        let dueTimes = try GatewayKind.allCases.compactMap(tables.backlog.earliestDueTime)
        guard dueTimes.allSatisfy({ $0 > tables.now + shortWait }) else { return true }
        return try tables.campaigns.keys(runningAndUpdatedAfter: .epoch).contains(where: tables.chunks.hasLease)
    }
}
