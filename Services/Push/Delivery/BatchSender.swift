import HTTP
import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// Sends one leased batch: it hands the pushes to the gateways, stores their results as they come, and renews the lease.
///
/// A lease is one worker's exclusive right to send a chunk of devices. It runs out unless it is renewed, so that another
/// worker can take over after a crash.
final class BatchSender: Sendable {
    /// This is short, because after a crash it is how long the leased chunks must wait.
    static let leaseDuration = Duration.seconds(5)
    /// Sending stops this long before the lease ends, so that a worker that has lost its chunk is no longer sending it.
    private static let leaseMargin = Duration.seconds(1)
    /// How often the lease is renewed while there is no result to store.
    private static let renewalInterval = Duration.seconds(1)
    /// Results are stored this often, so that one slow response does not keep the others' room in the window taken.
    private static let storeInterval = Duration.milliseconds(200)

    let batch: LeasedBatch
    let queue: SendQueue
    /// Withdrawing this holds back the pushes that have not yet been sent.
    let permit: RevocableSendPermit
    /// Signalled when every push has its result, and by `ActiveBatchSenders` at each tick.
    let wakeup = Wakeup()
    private let context: PushContext
    private let leaseStart: ContinuousClock.Instant

    init(_ batch: LeasedBatch, queue: SendQueue, leaseStart: ContinuousClock.Instant, context: PushContext) {
        self.batch = batch
        self.queue = queue
        self.leaseStart = leaseStart
        self.context = context
        permit = RevocableSendPermit(until: leaseStart + Self.leaseDuration - Self.leaseMargin)
    }

    func run() async {
        let request = SendRequest(
            pushId: batch.campaign.objectId, pushes: batch.pushes, isExpress: queue.isExpress, window: queue.window,
            hasReachedOthers: batch.hasReachedOthers, permit: permit, knownErrors: batch.configurationErrors
        ) { [campaign = batch.campaign] arm in campaign.request.variant(arm).message }
        let collector = SendResultCollector(for: request, completion: wakeup)
        // A gateway may have to wait for an access token, and the lease must be renewed meanwhile.
        let sending = Task.immediate { await context.gateways.send(request, results: collector) }
        await storeResults(from: collector)
        await sending.value
    }

    private func storeResults(from collector: SendResultCollector) async {
        var renewedAt = leaseStart
        while true {
            await wakeup.wait()
            guard collector.isComplete || ContinuousClock.now - renewedAt >= Self.storeInterval else { continue }
            let (results, isComplete) = collector.take()
            context.resultCounts.add(results.lazy.map(\.result), from: queue.gateway)
            if !results.isEmpty || ContinuousClock.now - renewedAt > Self.renewalInterval {
                renewedAt = await store(results, isLast: isComplete)
                permit.extend(until: renewedAt + Self.leaseDuration - Self.leaseMargin)
                if isComplete { context.batchSenders.remove(self) }
                queue.release(results.count)
            }
            if isComplete { return }
        }
    }

    /// Keeps trying, because a push whose result is not stored is sent again. Returns when the lease was renewed.
    private func store(_ results: [IndexedSendResult], isLast: Bool) async -> ContinuousClock.Instant {
        let results = BatchResults(batch: batch, results: results, isLast: isLast)
        let writer = SendResultWriter(
            queue: queue, storage: context.storage, policy: context.settings.retryPolicy(for: queue.gateway),
            receiptDelay: context.settings.gateways.receiptDelay)
        var hasFailed = false
        while true {
            let start = ContinuousClock.now
            do {
                // After a failure it goes alone, so that one batch that cannot be stored does not hold up the others.
                let outcome =
                    hasFailed
                    ? try await writer.store([results]).first : try await queue.results.store(results, with: writer)
                switch outcome {
                case .stored(let campaign):
                    if !campaign.state.isActive { permit.withdraw() }
                    didStore(campaign, isLast: isLast)
                    return start
                case .leaseLost, nil:
                    permit.withdraw()
                    return start
                case .campaignBusy:
                    try? await Task.sleep(for: CampaignLocks.retryDelay)
                }
            } catch {
                hasFailed = true
                Log.recurring(.error, "Storing the outcomes of a push failed, and will be tried again: \(error)")
                try? await Task.sleep(for: .milliseconds(500))
            }
        }
    }

    private func didStore(_ campaign: Campaign, isLast: Bool) {
        let id = batch.campaign.objectId
        let total = campaign.counts.total
        if let error = campaign.errorMessage { Log.recurring(.error, "Push \(id): \(error)") }
        if let delay = campaign.delayReason { Log.recurring(.warn, "Push \(id) is waiting: \(delay)") }
        // A campaign that has grown since this chunk was leased has moved to the bulk queue.
        if queue.isExpress, total.targeted > SendQueue.maxExpressDevices { context.sendQueues.wakeAll() }
        guard campaign.state.hasEnded, isLast else { return }
        context.preparedCampaigns.remove(pushId: id)
        let summary =
            "Push \(id) is \(campaign.state): \(total.sent) sent and \(total.failed) failed, of \(total.targeted)."
        if queue.isExpress || campaign.state == .cancelled { Log.debug(summary) } else { Log.info(summary) }
    }
}
