import ParseCore
import Storage

/// Makes the run of a schedule that is due: it stores the push, and moves the schedule on, in one transaction.
///
/// Several replicas can try at once. The automation's row lets only one of them through.
struct ScheduledRun {
    /// Bounds one transaction's time after a long outage.
    private static let maxMissedRunsPerWrite = 2000
    /// A schedule that was worked out this far in the future has met a wrong clock. After a smaller step back it waits, so
    /// that no run is made twice.
    static let clockTolerance = Duration.seconds(86_400)

    /// As it was read. The run is made only if it is still the same.
    let automation: Automation
    let context: PushContext

    /// - Parameter now: By the database's clock.
    func makeIfDue(at now: Timestamp) async throws {
        guard let runAt = automation.nextRunAt else { return }
        let cron = try CronTrigger(automation.definition.trigger)
        if automation.scheduledAt > now + Self.clockTolerance {
            return try await change { automation, _ in automation.startSchedule(cron, at: now) }
        }
        guard runAt <= now else { return }
        guard !Self.isMissed(runAt, of: cron, now: now) else { return try await skipMissedRuns(of: cron, now: now) }
        do {
            let push = try await GoalTracker(context: context).validatedAndTracked {
                try await self.push(ofRunAt: runAt, of: cron)
            }
            try await store(push, nextRunAt: cron.run(after: runAt))
        } catch let refusal as ParseError where refusal.status < 500 {
            try await change { automation, tables in
                automation.error = refusal.message
                automation.nextRunAt = cron.run(after: runAt)
                try tables.automationCounts.add(1, to: .skippedRuns, reason: "RunRefused", automation: automation.key)
            }
        }
    }

    private static func isMissed(_ runAt: Timestamp, of cron: CronTrigger, now: Timestamp) -> Bool {
        now - runAt > cron.runLength + Automation.maxLateness
    }

    private func skipMissedRuns(of cron: CronTrigger, now: Timestamp) async throws {
        var next = automation.nextRunAt
        var missed = 0
        while let runAt = next, Self.isMissed(runAt, of: cron, now: now), missed < Self.maxMissedRunsPerWrite {
            next = cron.run(after: runAt)
            missed += 1
        }
        try await change { [next, missed] automation, tables in
            automation.nextRunAt = next
            try tables.automationCounts.add(missed, to: .skippedRuns, reason: "RunMissed", automation: automation.key)
        }
    }

    /// A local-time run is dated when it should have been made, so that `if_past` skips only the devices whose time had
    /// passed before the automation was active.
    private func push(ofRunAt runAt: Timestamp, of cron: CronTrigger) async throws -> ValidatedPush {
        var body = automation.definition.push
        body["name"] = body["name"]?.nonNull ?? automation.definition.name.map(JSON.string)
        body["push_time"] = cron.pushTime(ofRunAt: runAt)
        guard cron.isLocal else { return try await ValidatedPush(trusted: body, context: context) }
        body["if_past"] = .string(Schedule.IfPast.skip.rawValue)
        let createdAt = max(runAt, min(automation.activeSince, context.clock.now))
        return try await ValidatedPush(trusted: body, createdAt: createdAt, context: context)
    }

    private func store(_ push: ValidatedPush, nextRunAt: Timestamp?) async throws {
        try await change { automation, tables in
            if let key = push.request.supersedeKey { try tables.campaigns.lock(supersedeKey: key) }
            try CampaignCreator(tables).create(push, for: AutomationLink(automation: automation.key, isRun: true))
            try tables.automationCounts.add(1, to: .runs, automation: automation.key)
            automation.nextRunAt = nextRunAt
            automation.error = nil
        }
        context.plannerWakeup.signal()
        context.sendQueues.wakeAll()
    }

    /// Does nothing if another replica, or a request, has changed the automation since it was read.
    private func change(_ body: @escaping @Sendable (inout Automation, PushTables) throws -> Void) async throws {
        try await context.storage.writeCampaigns { [read = automation] tables in
            guard var current = try tables.automations.lock(ifUnchanged: read), current.nextRunAt == read.nextRunAt
            else { return }
            try body(&current, tables)
            current.scheduledAt = tables.now
            try tables.automations.save(current)
        }
    }
}

extension Automation {
    /// Starts the schedule over, with the first run that is still to come.
    mutating func startSchedule(_ cron: CronTrigger, at now: Timestamp) {
        activeSince = now
        scheduledAt = now
        nextRunAt = cron.firstRun(startingAt: now)
    }
}
