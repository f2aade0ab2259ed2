import ParseAPI
import ParseCore
import Storage

/// Stores each change to a campaign together with all that follows from it: its places in the gateways' queues, its
/// end, and the webhook that announces the end. It works inside its caller's transaction, which must have locked the
/// campaign.
///
/// The changes of state themselves need no database, and are in `CampaignTransitions.swift`.
struct CampaignLifecycle {
    private let tables: PushTables

    init(_ tables: PushTables) { self.tables = tables }

    /// Saves a campaign after any change to it or its chunks, and ends it if nothing is left to try.
    @discardableResult
    func save(_ campaign: Campaign) throws -> Campaign {
        let entries = campaign.state.hasEnded ? [] : try tables.queueEntries.find(campaign: campaign.key)
        return try save([CampaignChange(campaign, entries: entries)])[0]
    }

    /// Does the same for many campaigns. It reads for all of them before it writes, so that they share round trips.
    @discardableResult
    func save(_ changes: [CampaignChange]) throws -> [Campaign] {
        let now = tables.now
        var changes = changes
        for index in changes.indices where !changes[index].campaign.state.hasEnded {
            try ClockCorrection.moveWaitsBack(of: &changes[index], now: now, in: tables)
        }
        let unknown = changes.filter { !$0.campaign.state.hasEnded }.flatMap { change in
            change.entries.filter { !change.gatewaysWithDueChunks.contains($0.gateway) }
        }
        if !unknown.isEmpty { try tables.hooks.prefetchTriggers(on: .pushStatus) }
        var dueTimes = try tables.chunks.nextDueTimes(of: unknown)[...]

        var spentEntries: [CampaignQueueEntry] = []
        for index in changes.indices where !changes[index].campaign.state.hasEnded {
            let change = changes[index]
            changes[index].entries = change.entries.compactMap { entry in
                let isKnown = change.gatewaysWithDueChunks.contains(entry.gateway)
                guard let dueAt = isKnown ? .epoch : dueTimes.removeFirst() else {
                    spentEntries.append(entry)
                    return nil
                }
                return Self.requeued(entry, of: change.campaign, nextChunkAt: dueAt, now: now)
            }
            if changes[index].entries.isEmpty, change.campaign.isFullyPlanned { changes[index].campaign.finish() }
        }
        let ending = changes.map(\.campaign).filter { $0.state.hasEnded && $0.endedAt == nil }.map(\.key)
        let hasWebhook = try !ending.isEmpty && tables.hooks.triggers(on: .pushStatus)[.afterSave] != nil

        let saved = try changes.map { try write($0, now: now) }
        let ended = Set(saved.filter(\.state.hasEnded).map(\.key))
        for entry in spentEntries where !ended.contains(entry.campaign) { try tables.queueEntries.delete(entry) }
        if hasWebhook { try queueWebhooks(forEndsOf: saved.filter { ending.contains($0.key) }, now: now) }
        return saved
    }

    /// Stores more of the campaign's devices, and saves it. Returns its queue entries, whose send queues the caller
    /// should wake after the commit.
    func add(_ chunks: [NewChunk], to campaign: Campaign, request: PushRequest) throws -> [CampaignQueueEntry] {
        var campaign = campaign
        for chunk in chunks {
            for record in chunk.records where record.state.isTargeted { campaign.counts.countTargeted(record) }
            campaign.heldOut? += chunk.records.count { $0.state == .holdout }
        }
        let entries = try queueEntries(of: campaign, adding: chunks.map(\.gateway), request: request)
        try tables.chunks.insert(chunks, campaign: campaign.key)
        var change = CampaignChange(campaign, entries: entries)
        change.gatewaysWithDueChunks = Set(chunks.filter(\.hasPendingRecords).map(\.gateway))
        try save([change])
        return entries
    }

    /// Takes constant time, since the records stay pending. They are reported as cancelled because their campaign is.
    @discardableResult
    func cancel(_ campaign: Campaign, reason: String) throws -> Campaign {
        guard campaign.canBeCancelled else { return campaign }
        var campaign = campaign
        campaign.cancel(reason: reason)
        if campaign.hasGoal, !campaign.isFullyPlanned {
            try tables.goalMeasurements.stopEnrolling(campaign: campaign.key)
        }
        return try save(campaign)
    }

    /// Fails the campaign. One that has ended already is saved as it is, which takes it out of every queue.
    func fail(campaign key: Int64, reason: String) throws {
        guard var campaign = try tables.campaigns.lock(key: key) else {
            return try tables.queueEntries.deleteAll(campaign: key)
        }
        if !campaign.state.hasEnded { campaign.fail(reason: reason) }
        try save(campaign)
    }

    func pause(_ campaign: Campaign) throws -> Campaign {
        guard campaign.state.isActive else { return campaign }
        var campaign = campaign
        campaign.state = .paused
        return try save(campaign)
    }

    /// Continues a paused or failed campaign, and tries refused credentials again.
    func resume(_ campaign: Campaign, request: PushRequest) throws -> Campaign {
        guard campaign.canBeResumed else { return campaign }
        if !campaign.configurationErrors.isEmpty { try unblockRecords(of: campaign) }
        var campaign = campaign
        campaign.resume(at: tables.now, startsAtLocalTime: request.earliestVariant.schedule.isLocal)
        let entries = try queueEntries(of: campaign, adding: GatewayKind.allCases, request: request)
        return try save([CampaignChange(campaign, entries: entries)])[0]
    }

    /// The entry with the time at which it is next due.
    private static func requeued(
        _ entry: CampaignQueueEntry, of campaign: Campaign, nextChunkAt: Timestamp, now: Timestamp
    ) -> CampaignQueueEntry {
        var entry = entry
        let placeInQueue = min(entry.dueAt ?? now, now)
        let dueAt = max(nextChunkAt, placeInQueue, campaign.rateSchedule.nextAt, entry.backOffUntil)
        entry.dueAt = campaign.state.isActive ? dueAt : nil
        return entry
    }

    private func write(_ change: CampaignChange, now: Timestamp) throws -> Campaign {
        var campaign = change.campaign
        if campaign.state.hasEnded {
            try tables.queueEntries.deleteAll(campaign: campaign.key)
            campaign.markEnded(at: now)
        } else {
            for entry in change.entries { try tables.queueEntries.save(entry) }
        }
        campaign.updatedAt = now
        try campaign.passCountsToAutomation(in: tables)
        try tables.campaigns.save(campaign)
        return campaign
    }

    /// The campaign's entries, with one for each of `gateways`, all at the priority that its size so far calls for.
    private func queueEntries(of campaign: Campaign, adding gateways: [GatewayKind], request: PushRequest) throws
        -> [CampaignQueueEntry]
    {
        var entries = campaign.isStored ? try tables.queueEntries.find(campaign: campaign.key) : []
        for gateway in gateways where !entries.contains(where: { $0.gateway == gateway }) {
            entries.append(CampaignQueueEntry(campaign: campaign.key, gateway: gateway))
        }
        let priority = campaign.priority(isUrgent: request.isUrgent)
        for index in entries.indices { entries[index].priority = priority }
        return entries
    }

    private func unblockRecords(of campaign: Campaign) throws {
        try tables.chunks.forEach(campaign: campaign.key) { chunk in
            guard chunk.records.contains(where: { $0.state == .blocked }) else { return }
            var chunk = chunk
            for index in chunk.records.indices where chunk.records[index].state == .blocked {
                chunk.records[index].unblock()
            }
            try tables.chunks.save(chunk)
        }
    }

    private func queueWebhooks(forEndsOf campaigns: [Campaign], now: Timestamp) throws {
        for status in try tables.objects(.pushStatus).find(keys: campaigns.map(\.key)) {
            guard let campaign = campaigns.first(where: { $0.key == status.key }) else { continue }
            let push = try PushWithStatus(campaign: campaign, status: status.object).withGoal(in: tables)
            let report = push.report(at: now)
            let call = JSONObject(.afterSave, on: .pushStatus, object: status.object.json)
            try tables.triggerOutbox.add(.object(call.merging(["master": true, "context": [:], "report": report])))
        }
    }
}
