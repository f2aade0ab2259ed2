import AnalyticsModel
import ParseCore
import Storage

/// Makes sure that ingest passes on a goal's events, before any push with that goal is stored.
struct GoalTracker {
    /// A goal that ingest knows of.
    struct Tracking {
        let key: Int64
        /// No event that has been sent since then is missed.
        let since: Timestamp
    }

    /// Every process that takes events reads all goals ten times a second.
    private static let maxGoals = 500
    /// A goal is reserved for this long, and again once half of that is left. So most pushes only read it.
    private static let reservation = Duration.seconds(3600)

    let context: PushContext

    /// Takes 100 ms if the goal is new.
    func track(_ goal: Goal) async throws -> Tracking {
        let entry = try await reserve(goal.event.definition)
        if let since = entry.announcedAt { return Tracking(key: entry.key, since: since) }
        try await Task.sleep(for: EventSubscriptions.lifetime)
        let now = context.clock.now
        try await context.storage.write { try $0.goals.markAnnounced(key: entry.key, at: now) }
        context.goalWakeup.signal()
        return Tracking(key: entry.key, since: now)
    }

    /// Makes a push that is ready to be stored.
    ///
    /// Its windows can start as soon as it is validated. If its goal was not yet tracked by then, it is validated again.
    func validatedAndTracked(_ validate: () async throws -> ValidatedPush) async throws -> ValidatedPush {
        var push = try await validate()
        guard let goal = push.request.goal else { return push }
        let tracking = try await track(goal)
        if tracking.since > push.createdAt { push = try await validate() }
        push.goalKey = tracking.key
        return push
    }

    private func reserve(_ definition: JSONObject) async throws -> GoalStore.Entry {
        let found = try await context.storage.read { (entry: try $0.goals.find(definition), now: $0.now) }
        if let entry = found.entry, entry.reservedUntil > found.now + Self.reservation / 2 { return entry }
        return try await context.storage.write { tables in
            try tables.goals.lock()
            let reservedUntil = tables.now + Self.reservation
            if let entry = try tables.goals.find(definition) {
                try tables.goals.reserve(key: entry.key, until: reservedUntil)
                return entry
            }
            guard try tables.goals.count() < Self.maxGoals else {
                throw ParseError(.pastLimit, "The number of different goals is past the limit of \(Self.maxGoals).")
            }
            return try tables.goals.insert(definition, reservedUntil: reservedUntil)
        }
    }
}
