import ParseCore
import Storage

/// One transaction that leases due chunks for a send queue, taking the campaigns in turn.
///
/// Each step reads or writes for all the chunks together, so their number does not add round trips.
struct ChunkLeaser {
    /// When the queue should lease again.
    enum NextLease: Sendable {
        /// More may be due already.
        case immediately
        case after(Duration)
        /// Sends that are under way have to end first.
        case whenThereIsRoom
        case nothingWaiting
    }

    /// What the transaction has leased.
    struct Outcome: Sendable {
        var batches: [LeasedBatch] = []
        var next = NextLease.immediately
        var policyActions = PolicyActions()
        let credentialsVersion: Int64
    }

    /// A campaign that this transaction has locked, and that is due.
    private struct Candidate {
        var change: CampaignChange
        /// Those of its due chunks that have had no turn yet.
        var chunks: ArraySlice<Chunk>
        /// Nil if there is nothing to send.
        let prepared: PreparedCampaign?
        var hasHadTurn = false
    }

    /// One chunk that is being leased.
    private struct Turn {
        let candidate: Int
        var chunk: Chunk
        /// Nil if nothing is to be sent from the chunk now.
        var builder: OutgoingPushBuilder?
    }

    private let queue: SendQueue
    private let context: PushContext
    private let tables: PushTables
    private let now: Timestamp
    private let lookUp: TemplateRenderer.UserLookUp?
    private var candidates: [Candidate] = []

    /// Leases chunks for up to `room` pushes. It throws `DeviceUsers.Need` if a template names users that `lookUp` lacks.
    static func lease(
        upTo room: Int, for queue: SendQueue, lookUp: TemplateRenderer.UserLookUp?, context: PushContext,
        tables: PushTables
    ) throws -> Outcome {
        var leaser = ChunkLeaser(queue: queue, context: context, tables: tables, now: tables.now, lookUp: lookUp)
        return try leaser.lease(upTo: room)
    }

    private mutating func lease(upTo room: Int) throws -> Outcome {
        let hasQuota = context.gateways.quota(of: queue.gateway) != nil
        try tables.gatewayStates.prefetch(quotaOf: hasQuota ? queue.gateway : nil)
        let chunkCount = min(
            queue.maxChunksPerWrite, queue.isExpress ? room : max(1, room / AudienceExpansion.chunkSize))
        let keys = try tables.queueEntries.lockDueCampaigns(
            chunkCount, on: queue.gateway, priorities: queue.priorities, at: now)
        var outcome = Outcome(credentialsVersion: try tables.gatewayStates.credentialsVersion())
        guard !keys.isEmpty else {
            outcome.next = try timeOfNextEntry()
            return outcome
        }
        let quota = try GatewayQuota(of: queue, context: context, tables: tables, now: now)
        if let opensAt = quota?.opensAt, opensAt > now {
            outcome.next = .after(opensAt - now)
            return outcome
        }

        try readCandidates(keys, chunksEach: queue.isExpress ? 1 : (chunkCount + keys.count - 1) / keys.count)
        var turns = takeTurns(room: room, limit: min(room, quota?.batchSize ?? room))
        let served = candidates.indices.filter { candidates[$0].hasHadTurn }
        if served.isEmpty, !candidates.isEmpty { outcome.next = .whenThereIsRoom }
        let policy = try PolicyGate(in: tables, now: now)
        outcome.batches = try buildBatches(&turns, policy: policy)
        if let policy { outcome.policyActions = policy.actions }
        try CampaignLifecycle(tables).save(served.map { candidates[$0].change })
        try quota?.reserve(outcome.batches.reduce(0) { $0 + $1.pushes.count }, at: now)
        return outcome
    }

    /// An entry that is due already belongs to a campaign that another transaction has locked.
    private func timeOfNextEntry() throws -> NextLease {
        let dueAt = try tables.queueEntries.firstDueTime(on: queue.gateway, priorities: queue.priorities, now: now)
        return dueAt.map { .after($0 > now ? $0 - now : CampaignLocks.retryDelay) } ?? .nothingWaiting
    }

    private mutating func readCandidates(_ keys: [Int64], chunksEach: Int) throws {
        try tables.campaigns.prefetchLocks(keys: keys)
        try tables.campaigns.prefetchObjectIds(keys: keys)
        try tables.queueEntries.prefetch(campaigns: keys)
        try tables.policy.prefetch()
        let dueChunks = try tables.chunks.firstDue(chunksEach, campaigns: keys, gateway: queue.gateway, at: now)
        let campaigns = try tables.campaigns.lockIfFree(keys: keys).locked
        for (key, chunks) in zip(keys, dueChunks) {
            guard let campaign = campaigns[key] else { continue }
            try UnusableCampaign.attributingErrors(to: key) {
                let entries = try tables.queueEntries.find(campaign: key)
                // Its last writer may have put it off just before this transaction got the lock.
                guard let dueAt = entries.first(where: { $0.gateway == queue.gateway })?.dueAt, dueAt <= now else {
                    return
                }
                let chunks = campaign.state.isActive ? chunks : []
                let prepared =
                    chunks.allSatisfy(\.isDamaged) ? nil : try context.preparedCampaigns.campaign(key: key, in: tables)
                candidates.append(
                    Candidate(
                        change: CampaignChange(campaign, entries: entries), chunks: chunks[...], prepared: prepared))
            }
        }
        for key in keys where campaigns[key] == nil { try tables.queueEntries.deleteAll(campaign: key) }
    }

    /// Goes round the candidates, and takes a chunk from each, until `limit` pushes are spoken for.
    private mutating func takeTurns(room: Int, limit: Int) -> [Turn] {
        var turns: [Turn] = []
        var remaining = limit
        var waiting = Array(candidates.indices)[...]
        while let index = waiting.popFirst() {
            let isFirst = remaining == limit
            // Waiting for room for a whole chunk saves leasing it in many small parts.
            guard isFirst || remaining >= (queue.isExpress ? 1 : AudienceExpansion.chunkSize),
                !mustWaitForRoom(candidates[index], room: isFirst ? room : remaining)
            else { break }
            candidates[index].hasHadTurn = true
            candidates[index].change.moveToBack(of: queue.gateway, at: now)
            guard let chunk = candidates[index].chunks.popFirst() else { continue }
            let turn = Turn(candidate: index, chunk: chunk, builder: builder(for: chunk, of: index, limit: remaining))
            turns.append(turn)
            remaining -= turn.builder?.maxPushes ?? 0
            // A push with a rate of its own may not be due again after this turn.
            let hasRate = candidates[index].prepared?.request.rate != nil
            if !hasRate, !candidates[index].chunks.isEmpty { waiting.append(index) }
        }
        return turns
    }

    /// An urgent push to a few devices waits until it fits. If only a part were leased, the rest would have to wait for
    /// that lease to end, and other pushes would take the room meanwhile.
    private func mustWaitForRoom(_ candidate: Candidate, room: Int) -> Bool {
        guard candidate.change.entries.contains(where: { $0.priority == .urgentExpress }),
            room < min(queue.window, SendQueue.maxExpressDevices), let chunk = candidate.chunks.first
        else { return false }
        return chunk.records.count { $0.isDue(at: now) } > room
    }

    private func builder(for chunk: Chunk, of candidate: Int, limit: Int) -> OutgoingPushBuilder? {
        // If this process is still sending it, then it has only been too slow to renew the lease.
        let isStillSending =
            chunk.leasedUntil != nil && context.batchSenders.holds(chunk: chunk.id, fencingToken: chunk.fencingToken)
        guard !isStillSending, !chunk.isDamaged, let prepared = candidates[candidate].prepared else { return nil }
        let limit = min(limit, prepared.request.rate.map(RateSchedule.batchSize) ?? limit)
        // A push with a rate of its own is meant to take its time.
        let skipsLateDevices =
            candidates[candidate].change.campaign.automation != nil && prepared.request.hasLocalTime
            && prepared.request.rate == nil
        return OutgoingPushBuilder(for: chunk, of: prepared, limit: limit, skipsLateDevices: skipsLateDevices, now: now)
    }

    /// Makes the pushes, and stores the chunks' leases and the devices' badges and counts.
    private mutating func buildBatches(_ turns: inout [Turn], policy: PolicyGate?) throws -> [LeasedBatch] {
        let installations = tables.installations
        try installations.prefetchRecipients(keyLists: turns.compactMap { $0.builder?.dueKeys })
        var needs: [InstallationRows.Need] = []
        for index in turns.indices {
            let records = turns[index].chunk.records
            needs += try turns[index].builder?.readRecipients(of: records, from: installations, policy: policy) ?? []
        }
        var rows = try InstallationRows(needs, in: installations)
        try policy?.readSends(of: turns.flatMap { $0.builder?.devicesToCount ?? [] })
        let templates = try TemplateRenderer(
            turns.compactMap { $0.builder?.templateNeed }, lookUp: lookUp, gateways: context.gateways.settings,
            in: tables)
        var batches: [LeasedBatch] = []
        for index in turns.indices {
            try UnusableCampaign.attributingErrors(to: turns[index].chunk.campaign) {
                if let batch = try lease(&turns[index], rows: &rows, templates: templates) { batches.append(batch) }
            }
        }
        try rows.saveBadges()
        try policy?.save()
        try templates?.saveHashes()
        for turn in turns { try tables.chunks.save(turn.chunk) }
        return batches
    }

    private mutating func lease(_ turn: inout Turn, rows: inout InstallationRows, templates: TemplateRenderer?) throws
        -> LeasedBatch?
    {
        turn.chunk.leasedUntil = now + BatchSender.leaseDuration
        guard var builder = turn.builder else { return nil }
        var campaign = candidates[turn.candidate].change.campaign
        defer { candidates[turn.candidate].change.campaign = campaign }
        let pushes = try builder.pushes(
            from: &turn.chunk.records, counts: &campaign.counts, rows: &rows, templates: templates)
        turn.chunk.fencingToken += 1
        guard !pushes.isEmpty else {
            turn.chunk.leasedUntil = nil
            return nil
        }
        campaign.startSending(to: pushes.count, rate: builder.campaign.request.rate, at: now)
        return LeasedBatch(
            chunkId: turn.chunk.id, campaignKey: campaign.key, fencingToken: turn.chunk.fencingToken,
            campaign: builder.campaign, pushes: pushes,
            hasReachedOthers: turn.chunk.records.contains { $0.state == .sent },
            configurationErrors: campaign.configurationErrors, resumedAt: campaign.resumedAt)
    }
}
