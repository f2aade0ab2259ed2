import ConfigModel
import ParseCore
import Platform
import Runtime
import Storage

/// Makes a version of each scheduled change that is due, one at a time and in the order of their times.
///
/// A change is removed in the transaction that appends its version, so no crash or replica applies it twice.
struct ChangeScheduler: Sendable {
    /// Another replica has applied the change, or someone has withdrawn it, or an earlier one has been added.
    private struct NoLongerNext: Error {}

    /// How soon it notices a change that another process has scheduled.
    private static let pollInterval = Duration.seconds(1)
    /// For how long a change is tried again while `beforeSave` gives no answer. Later changes wait behind it.
    private static let retryPeriod = Duration.seconds(300)

    let wakeup = Wakeup()
    let config: LiveConfig
    let publisher: Publisher
    let storage: ConfigStorage
    let limits: Limits

    /// The change that was tried last, and when this process first tried it.
    private let firstTry = Locked<(objectId: String, at: Timestamp)?>(nil)

    /// Runs until the task is cancelled.
    func run() async {
        await repeatUntilCancelled("Applying scheduled config changes") {
            let timeLeft = try await storage.read { store in try store.schedule.nextDueTime().map { $0 - store.now } }
            if let timeLeft, timeLeft <= .zero { return try await applyFirstDue() }
            await wakeup.wait(upTo: min(timeLeft ?? Self.pollInterval, Self.pollInterval))
        }
    }

    private func applyFirstDue() async throws {
        try await storage.pauseScheduleIfRestored()
        let (scheduled, now) = try await storage.read { (try $0.schedule.firstDue(), $0.now) }
        guard let scheduled else { return }
        let firstTriedAt = firstTry.withLock { first in
            if first?.objectId != scheduled.objectId { first = (scheduled.objectId, now) }
            return first?.at ?? now
        }
        do {
            try await apply(scheduled, canWait: now - firstTriedAt < Self.retryPeriod, now: now)
        } catch is NoLongerNext {
            // The next pass finds what is due now.
        } catch let error as ParseError where error.code != .tryLater {
            // A stop cuts off the call to `beforeSave`, which is no fault of the change.
            try Task.checkCancellation()
            try await fail(scheduled.objectId, with: error)
        }
        firstTry.withLock { $0 = nil }
    }

    private func fail(_ objectId: String, with error: ParseError) async throws {
        guard try await storage.write({ try $0.schedule.fail(objectId: objectId, with: error.json) }) else { return }
        Log.warning("The scheduled config change \(objectId) has failed. GET /config/scheduled gives the cause.")
    }

    private func apply(_ scheduled: ScheduledChange, canWait: Bool, now: Timestamp) async throws {
        let objectId = scheduled.objectId
        let change = try ConfigChange(scheduled.body, limits: limits, now: now)
        var commit = try CommitOptions(scheduled.body, limits: limits)
        commit.appendsEvenIfSame = true
        commit.canWaitForBeforeSave = canWait
        try await config.checkTypes(of: change.constraints)
        let caller = scheduled.caller.merging(["scheduledChange": .string(objectId)])
        _ = try await publisher.publish(commit, for: caller) { current, store in
            guard try store.schedule.firstDue()?.objectId == objectId else { throw NoLongerNext() }
            return try change.applied(to: current)
        } alongside: { store, _ in
            _ = try store.schedule.remove(objectId: objectId)
        }
    }
}
