import ParseAPI
import ParseCore
import Runtime
import Storage

/// The worker that keeps one send queue's window full: it leases the chunks that are due, and starts a `BatchSender` for
/// each.
struct Dispatcher: Sendable {
    /// How soon it notices work that another process has stored or dropped.
    private static let pollInterval = Duration.seconds(1)
    private static let maxUserLookUps = 3

    let queue: SendQueue
    let context: PushContext

    /// When cancelled, it sends nothing more, and returns once every result is stored, so a restart repeats no push.
    func run() async {
        var lastAttemptFailed = false
        await repeatUntilCancelled("Leasing devices to send to") {
            do {
                if lastAttemptFailed { try await letOthersRenew() }
                let pause = try await dispatch()
                lastAttemptFailed = false
                if pause > .zero { await queue.wakeup.wait(upTo: pause) }
            } catch {
                lastAttemptFailed = true
                throw error
            }
        }
        await context.batchSenders.drain(
            queue, timeout: context.settings.requestTimeout * 2 + BatchSender.leaseDuration)
    }

    /// While the database was down every lease has run out, even those whose holders are still sending. This waits until
    /// it is back, and then gives them time to renew.
    private func letOthersRenew() async throws {
        _ = try await context.storage.read { try $0.installations.highestKey() }
        try await Task.sleep(for: .seconds(1))
    }

    /// Returns how long to wait before more can be leased.
    private func dispatch() async throws -> Duration {
        let room = queue.room
        // Waiting for room for a whole chunk saves leasing it in many small parts.
        guard room >= (queue.isExpress ? 1 : min(AudienceExpansion.chunkSize, queue.window / 2)) else {
            return Self.pollInterval
        }
        var next = ChunkLeaser.NextLease.nothingWaiting
        do {
            try await context.batchSenders.start(on: queue) {
                let leaseStart = ContinuousClock.now
                let leased = try await lease(upTo: room)
                next = leased.next
                context.policyActions.withLock { $0.add(leased.policyActions) }
                context.credentials.catchUp(with: leased.credentialsVersion)
                return leased.batches.map {
                    BatchSender($0, queue: queue, leaseStart: leaseStart, context: context)
                }
            }
        } catch let campaign as UnusableCampaign {
            Log.error("A push cannot go on, and has failed: \(campaign.cause)")
            try await context.storage.writeCampaigns {
                try CampaignLifecycle($0).fail(campaign: campaign.key, reason: campaign.cause)
            }
            return .zero
        }
        switch next {
        case .immediately: return .zero
        case .after(let delay): return min(delay, Self.pollInterval)
        case .whenThereIsRoom, .nothingWaiting: return Self.pollInterval
        }
    }

    /// The users that templates name are in another database. So a lease that needs them is undone, and runs again once
    /// they have been read. By then other chunks may be first in line.
    private func lease(upTo room: Int) async throws -> ChunkLeaser.Outcome {
        let appData = context.server.classStorages?.appData
        var lookUp = appData.map { _ in TemplateRenderer.UserLookUp() }
        var lookUpCount = 0
        while true {
            do {
                return try await context.storage.writeCampaigns(isHighPriority: queue.isExpress) { [lookUp] tables in
                    try ChunkLeaser.lease(upTo: room, for: queue, lookUp: lookUp, context: context, tables: tables)
                }
            } catch let need as DeviceUsers.Need {
                lookUpCount += 1
                lookUp = TemplateRenderer.UserLookUp(
                    users: try await DeviceUsers(need, from: appData), mayAskAgain: lookUpCount < Self.maxUserLookUps)
            }
        }
    }
}
