import ParseCore
import Storage

/// What has come of some of a leased batch's pushes since its results were last stored.
struct BatchResults: Sendable {
    let batch: LeasedBatch
    let results: [IndexedSendResult]
    /// Whether every push of the batch now has its result, so that the lease can end.
    let isLast: Bool
}

/// Stores the new results of a send queue's batches, and renews or ends their leases.
struct SendResultWriter: Sendable {
    /// What has become of one batch's results.
    enum Outcome: Sendable {
        case stored(Campaign)
        /// Nothing was stored, because the chunk has gone to another worker or can no longer be read.
        case leaseLost
        /// Nothing was stored, because another transaction has locked the campaign.
        case campaignBusy
    }

    /// What the results mean beyond the campaigns and their chunks.
    private struct Consequences {
        var deadTokens: [DeadToken] = []
        /// Those of `deadTokens` that are dead whichever app an installation names.
        var deadInAllApps: [DeadToken] = []
        var tickets: [SendTicket] = []
        /// For each device, the chunks whose sends no longer count against its caps.
        var uncountedSends: [Int64: [Int64]] = [:]
        var quotaPause: Duration?
    }

    let queue: SendQueue
    let storage: PushStorage
    let policy: RetryPolicy
    /// How long after a send its receipt is read.
    let receiptDelay: Duration

    /// Uses one transaction, and returns an outcome for each batch.
    func store(_ group: [BatchResults]) async throws -> [Outcome] {
        try await storage.writeCampaigns(isHighPriority: queue.isExpress) { try store(group, in: $0) }
    }

    private func store(_ group: [BatchResults], in tables: PushTables) throws -> [Outcome] {
        let keys = Set(group.map(\.batch.campaignKey)).sorted()
        try tables.campaigns.prefetchLocks(keys: keys)
        try tables.queueEntries.prefetch(campaigns: keys)
        var chunks = try tables.chunks.find(ids: group.map(\.batch.chunkId))
        let locks = try tables.campaigns.lockIfFree(keys: keys)
        var changes = try locks.locked.mapValues {
            CampaignChange($0, entries: try tables.queueEntries.find(campaign: $0.key))
        }

        var consequences = Consequences()
        var outcomes: [Outcome] = []
        var lastBatchOfCampaign: [Int64: Int] = [:]
        for item in group {
            let key = item.batch.campaignKey
            guard var change = changes[key], chunks[item.batch.chunkId]?.fencingToken == item.batch.fencingToken,
                var chunk = chunks.removeValue(forKey: item.batch.chunkId), !chunk.isDamaged
            else {
                outcomes.append(locks.busy.contains(key) ? .campaignBusy : .leaseLost)
                continue
            }
            try apply(item, to: &chunk, change: &change, consequences: &consequences, in: tables)
            changes[key] = change
            lastBatchOfCampaign[key] = outcomes.count
            outcomes.append(.stored(change.campaign))
        }

        let otherHolders = try tables.installations.otherHolders(of: consequences.deadInAllApps)
        try tables.installations.retire(consequences.deadTokens + otherHolders)
        try tables.sendTickets.insert(consequences.tickets, dueAt: tables.now + receiptDelay)
        try tables.countedSends.takeBack(consequences.uncountedSends)
        if let wait = consequences.quotaPause {
            try tables.gatewayStates.pauseForQuota(queue.gateway, for: wait, now: tables.now)
        }
        // Only a campaign's last batch is told that it has ended, so that it is announced once.
        for campaign in try CampaignLifecycle(tables).save(lastBatchOfCampaign.keys.compactMap { changes[$0] }) {
            if let position = lastBatchOfCampaign[campaign.key] { outcomes[position] = .stored(campaign) }
        }
        return outcomes
    }

    /// Stores the batch's results in its chunk, and counts them.
    private func apply(
        _ item: BatchResults, to chunk: inout Chunk, change: inout CampaignChange, consequences: inout Consequences,
        in tables: PushTables
    ) throws {
        let now = tables.now
        let batch = item.batch
        let resumedAt = change.campaign.resumedAt
        var sent = MinuteCounts()
        for indexed in item.results {
            let result = indexed.result
            // An error from before the last resume may concern a credential that has been fixed since.
            if case .configurationError = result, resumedAt != batch.resumedAt { continue }
            let push = batch.pushes[indexed.index]
            // If the connection was lost during a commit, these results may have been stored already.
            guard chunk.records[push.recordIndex].state == .pending else { continue }
            policy.apply(
                result, to: &chunk.records[push.recordIndex], now: now, expiry: push.expiry,
                waitingSince: max(push.start, resumedAt ?? .epoch))
            change.campaign.counts.countOutcome(of: chunk.records[push.recordIndex])
            if push.isCounted, !result.mayHaveArrived || chunk.records[push.recordIndex].state == .failed {
                consequences.uncountedSends[push.recipient.key, default: []].append(chunk.id)
            }
            switch result {
            case .accepted:
                sent.add(chunk.records[push.recordIndex], at: now)
                if let id = indexed.ticket { consequences.tickets.append(SendTicket(id: id, of: push, in: chunk)) }
            case .tokenDead(_, let since):
                let dead = DeadToken(key: push.recipient.key, token: push.recipient.token, since: since)
                consequences.deadTokens.append(dead)
                if [.web, .expo].contains(push.recipient.pushType) { consequences.deadInAllApps.append(dead) }
            case .configurationError(let error):
                change.campaign.configurationErrors[error.scope] = .string(error.message)
            case .overQuota(_, let wait):
                consequences.quotaPause = max(wait, consequences.quotaPause ?? wait)
            default:
                break
            }
        }
        chunk.leasedUntil = item.isLast ? nil : now + BatchSender.leaseDuration
        try tables.chunks.save(chunk)
        try tables.countOutbox.add(sent, of: .pushSent, push: TriggeredPushId.countedId(of: batch.campaign.objectId))
        if let index = change.entries.firstIndex(where: { $0.gateway == queue.gateway }) {
            var entry = change.entries[index]
            updateBackOff(of: &entry, campaign: &change.campaign, after: item, records: chunk.records, now: now)
            change.entries[index] = entry
        }
    }

    /// If the provider took none of these pushes because it is down, the campaign's other chunks need not try yet.
    private func updateBackOff(
        of entry: inout CampaignQueueEntry, campaign: inout Campaign, after item: BatchResults,
        records: [DeliveryRecord], now: Timestamp
    ) {
        let attempted = item.results.lazy.filter { $0.result != .withdrawn }
        guard let first = attempted.first else { return }
        let push = item.batch.pushes[first.index]
        guard case .unavailable(let reason, let detail, _) = first.result, records[push.recordIndex].state == .pending,
            attempted.allSatisfy({ if case .unavailable = $0.result { true } else { false } })
        else {
            if entry.outages > 0 {
                entry.outages = 0
                entry.backOffUntil = .epoch
                campaign.delayReason = nil
            }
            return
        }
        campaign.delayReason = "\(queue.gateway.name) is not available: \(detail ?? reason)."
        // Batches that were under way together count as one outage.
        guard entry.backOffUntil <= now else { return }
        entry.backOffUntil = policy.dueTime(after: policy.backOff(entry.outages), now: now, expiry: push.expiry)
        entry.outages += 1
    }
}
