import ParseCore
import Runtime
import Storage

/// Makes the stored `afterSave` calls of one class, and retries those that fail for a day.
package struct AfterSaveDelivery: OutboxConsumer {
    /// The delays between so many attempts add up to a day. Unlike a call's age, the number of its attempts does not
    /// depend on the clock.
    private static let maxAttempts = 36
    private static let maxConcurrentCalls = 32

    private let triggerClass: TriggerClass
    private let outbox: Outbox<TriggerOutbox>
    private let hooks: ReadOnlyPushStorage
    private let webhooks: Webhooks

    package init(
        for triggerClass: TriggerClass, outbox: Outbox<TriggerOutbox>, hooks: ReadOnlyPushStorage, webhooks: Webhooks
    ) {
        self.triggerClass = triggerClass
        self.outbox = outbox
        self.hooks = hooks
        self.webhooks = webhooks
    }

    package var activity: String { "Calling \(hookName)" }
    package var batchSize: Int { min(Self.maxConcurrentCalls, webhooks.limits.webhookCalls) }

    /// Runs until the task is cancelled.
    package func run() async {
        async let watching: Void = watchClock()
        await OutboxWorker(from: outbox, to: self).run()
        await watching
    }

    package func deliver(_ dueCalls: [TriggerCall], acknowledge: @escaping Acknowledge<TriggerCall>) async throws {
        let url = try await hooks.read { try $0.hooks.url(of: Hook(.afterSave, on: triggerClass)) }
        // The lease keeps other replicas from making the same calls meanwhile.
        let leaseDuration = Duration.seconds(webhooks.limits.webhookSeconds + 2)
        let calls = try await outbox.write { try $0.lease(dueCalls, for: leaseDuration) }
        try await withThrowingDiscardingTaskGroup { group in
            for call in calls { group.addTask { try await attempt(call, at: url, acknowledge: acknowledge) } }
        }
    }

    /// Returns nil once it is time to give up.
    static func retryDelay(afterAttempt attempt: Int) -> Duration? {
        attempt < maxAttempts ? .seconds(min(1 << min(attempt - 1, 12), 3600)) : nil
    }

    private var hookName: String { "\(triggerClass.name).afterSave" }

    /// - Parameter url: Nil if the hook has been removed. Its calls are then dropped.
    private func attempt(_ call: TriggerCall, at url: String?, acknowledge: Acknowledge<TriggerCall>) async throws {
        do {
            if let url {
                _ = try await webhooks.post(
                    call.body, to: url, name: hookName, headers: [("X-Belfry-Delivery", call.deliveryId)])
            }
        } catch {
            if let delay = Self.retryDelay(afterAttempt: call.attempt) {
                return try await outbox.write { try $0.postpone(call, by: delay) }
            }
            Log.error("Gave up the delivery \(call.deliveryId) after \(call.attempt) tries in a day. \(error)")
        }
        try await acknowledge([call])
    }

    /// Keeps calls from waiting for a time that lies far ahead after the clock has been set back.
    private func watchClock() async {
        let watch = ClockWatch(now: { try await outbox.read { $0.now } })
        await watch.run {
            guard try await outbox.read({ try $0.backlog() }).calls > 0 else { return }
            try await outbox.write { try $0.resetFutureTimes() }
        }
    }
}
