import ParseCore
import Storage

/// Plans one campaign: finds its devices, and stores them in chunks.
///
/// Each page of devices is committed together with the cursor that follows it. So sending starts at once, memory use
/// stays flat, and a crash loses nothing.
struct AudienceExpansion {
    /// The result of committing a page.
    private enum Commit: Sendable {
        case stored([CampaignQueueEntry])
        /// Nothing was stored, because the campaign has stopped or been edited, or another process has moved its cursor.
        case outdated
    }

    /// The largest number of devices in a chunk.
    static let chunkSize = 250
    /// After this long, a campaign makes way for the next in its planning queue.
    private static let timeSlice = Duration.seconds(1)

    let key: Int64
    let context: PushContext

    private var storage: PushStorage { context.storage }

    /// Plans the campaign for one time slice, after which the planner chooses again.
    ///
    /// It returns sooner if the campaign is paused or cancelled, or if another process is ahead with it.
    func run() async throws {
        let startedAt = ContinuousClock.now
        let found = try await storage.read { [key] tables in
            (
                campaign: try tables.campaigns.find(key: key), request: try tables.campaigns.request(key: key),
                lastInstallationKey: try tables.installations.highestKey(), now: tables.now
            )
        }
        guard let campaign = found.campaign else { return }
        guard campaign.state.isActive, case .inProgress(let cursor) = campaign.planning else {
            // Only a damaged campaign can have ended and still be in a planning queue.
            if campaign.state == .failed, campaign.endedAt == nil { throw ParseError.invalidPush("It is damaged.") }
            return
        }
        // An edit may have put the campaign off since the planner found it due.
        guard campaign.planAt <= found.now else { return }
        guard let stored = found.request else {
            throw ParseError.invalidPush("The stored request of this push is missing.")
        }
        do {
            try await plan(
                campaign, stored: stored, after: cursor, lastKey: found.lastInstallationKey, startedAt: startedAt)
        } catch {
            guard let cause = UnusableCampaign(key: key, error: error)?.cause else { throw error }
            try await storage.writeCampaigns { [key] tables in
                guard try tables.campaigns.lock(key: key)?.edits == campaign.edits else { return }
                try CampaignLifecycle(tables).fail(campaign: key, reason: cause)
            }
        }
    }

    /// Every write from here on checks that the campaign has not been edited since `stored` was read.
    private func plan(
        _ campaign: Campaign, stored: CampaignRequest, after cursor: Int64, lastKey: Int64,
        startedAt: ContinuousClock.Instant
    ) async throws {
        let request = try PushRequest(stored, limits: context.limits)

        let source = try await findSource(of: request)
        if source?.isUnderWay == true {
            return try await postpone(
                campaign, because: "The push that it takes its devices from is still under way.",
                since: stored.createdAt)
        }

        let firstStart = request.earliestVariant.schedule.firstStart
        let dueSince = max(stored.createdAt, firstStart, campaign.resumedAt ?? stored.createdAt)
        let audience: ResolvedAudienceQuery
        do {
            audience =
                if let fixed = stored.audience { fixed } else {
                    try await resolveAudience(of: request, source: source, lastKey: lastKey)
                }
        } catch let outage as ParseError
            where outage.code == .tryLater && context.clock.now - dueSince < RetryPolicy.maxOutage
        {
            return try await postpone(campaign, because: outage.message, since: dueSince)
        }
        let prepared = try PreparedCampaign(stored, request: request, audience: audience, limits: context.limits)

        // A campaign that is slow to set up gets a longer slice, so that setting up stays a small part of its time.
        let setUpTime = ContinuousClock.now - startedAt
        try await storePages(
            of: campaign, prepared: prepared, source: source, after: cursor, isAudienceStored: stored.audience != nil,
            until: ContinuousClock.now + max(Self.timeSlice, setUpTime * 10))
    }

    /// Returns nil for a push that finds its devices by a `where` of its own.
    private func findSource(of request: PushRequest) async throws -> AudienceSourceCampaign? {
        switch request.audience {
        case .constraints, .saved: nil
        case .followUp(let pushId): try await storage.read { try AudienceSourceCampaign(followingUp: pushId, in: $0) }
        case .launchGroup(let pushId): try await storage.read { try AudienceSourceCampaign(launching: pushId, in: $0) }
        }
    }

    /// Each try costs a write, so the longer the campaign has waited, the later it is tried again.
    private func postpone(_ original: Campaign, because reason: String, since start: Timestamp) async throws {
        let delay = min(max((context.clock.now - start) / 10, .milliseconds(100)), .seconds(5))
        try await storage.writeCampaigns { [key] tables in
            guard var campaign = try tables.campaigns.lock(key: key), campaign.edits == original.edits else { return }
            campaign.planAt = tables.now + delay
            campaign.delayReason = reason
            campaign.updatedAt = max(campaign.updatedAt, tables.now)
            try tables.campaigns.save(campaign)
        }
    }

    /// Settles what the `where` means. A follow-up or a launch inherits that from its source.
    ///
    /// Subqueries and behaviours are answered in full before anything is sent, since half of a `$dontSelect` or of a
    /// `$didNot` would widen the audience.
    private func resolveAudience(of request: PushRequest, source: AudienceSourceCampaign?, lastKey: Int64) async throws
        -> ResolvedAudienceQuery
    {
        guard case .constraints(let object) = request.audience else {
            let inherited = try await storage.read { tables in
                try source.flatMap { try tables.campaigns.request(key: $0.key) }?.audience
            }
            guard let inherited else {
                return ResolvedAudienceQuery(constraints: [:], time: context.clock.now, subqueryAnswers: [], lastKey: 0)
            }
            return try await withOwnSets(inherited)
        }
        let now = context.clock.now
        let constraints = try PushRequest.parse(constraints: .object(object), now: now, limits: context.limits)
        let search = context.search(isAwaited: false)
        let answers = try await search.answers(for: constraints)
        return ResolvedAudienceQuery(
            constraints: .object(object), time: now, subqueryAnswers: answers,
            behaviourAnswers: try await search.behaviourAnswers(for: constraints, given: answers), lastKey: lastKey)
    }

    /// The source's behaviour sets are removed with it, which may be before this campaign has ended.
    private func withOwnSets(_ inherited: ResolvedAudienceQuery) async throws -> ResolvedAudienceQuery {
        let sets = inherited.behaviourAnswers.sets
        guard !sets.isEmpty else { return inherited }
        var audience = inherited
        audience.behaviourAnswers = try await storage.write { tables in
            .sets(try sets.map { try tables.behaviourSets.copy($0, lasting: Search.longestSetLifetime) })
        }
        return audience
    }

    /// Reads and commits one page after another, and wakes the send queues for each.
    private func storePages(
        of campaign: Campaign, prepared: PreparedCampaign, source: AudienceSourceCampaign?, after firstCursor: Int64,
        isAudienceStored: Bool, until deadline: ContinuousClock.Instant
    ) async throws {
        var reader = AudienceReader(for: prepared, source: source, context: context)
        var cursor = firstCursor
        var savesAudience = !isAudienceStored
        var split = campaign.experiment?.split
        var holdout =
            campaign.heldOut == nil
            ? nil
            : try await storage.read {
                try Holdout(of: campaign, pushId: prepared.objectId, request: prepared.request, in: $0)
            }
        var random = SystemRandomNumberGenerator()
        while !Task.isCancelled {
            var page = try await reader.nextPage(after: cursor)
            if prepared.request.isUrgent { page.nextQueue = .urgent }
            holdout?.draw(from: &page.members)
            if let percent = prepared.request.experiment?.percent {
                split?.assign(&page.members, percent: percent, using: &random)
            }
            switch try await commit(
                page, after: cursor, edits: campaign.edits, split: split, prepared: prepared, source: source,
                savesAudience: savesAudience)
            {
            case .stored(let entries):
                for entry in entries { context.sendQueues.wake(for: entry) }
            case .outdated:
                // Without this pause, two processes would read every page of a large audience, one of them in vain.
                if page.progress != .complete { try await Task.sleep(for: Self.timeSlice) }
                return
            }
            guard case .inProgress(let nextCursor) = page.progress else { return }
            // A campaign that has moved to another queue must wait for a free place there.
            guard page.nextQueue == campaign.planningQueue, ContinuousClock.now < deadline else { return }
            cursor = nextCursor
            savesAudience = false
        }
    }

    /// Stores the page's chunks and the new cursor, provided that the campaign is still at `cursor`.
    ///
    /// - Parameter savesAudience: True for a campaign's first page, with which its resolved audience is stored.
    private func commit(
        _ page: AudienceReader.Page, after cursor: Int64, edits: Int, split: AudienceSplit?, prepared: PreparedCampaign,
        source: AudienceSourceCampaign?, savesAudience: Bool
    ) async throws -> Commit {
        let chunks = NewChunk.split(page.members, settings: context.gateways.settings)
        return try await storage.writeCampaigns { [key] tables in
            guard var campaign = try tables.campaigns.lock(key: key), campaign.state.isActive,
                campaign.planning == .inProgress(cursor: cursor), campaign.edits == edits
            else { return .outdated }
            if savesAudience {
                guard try tables.campaigns.saveIfAbsent(prepared.audience, key: key) else { return .outdated }
                try tables.behaviourSets.keep(prepared.audience.behaviourAnswers.sets, forCampaign: key)
                campaign.delayReason = nil
            }
            campaign.planning = page.progress
            campaign.planningQueue = page.nextQueue
            campaign.planAt = tables.now  // This puts it at the back of that queue.
            if let split { campaign.experiment?.split = split }
            try GoalEnrolment(tables, request: prepared.request).enrol(
                page.members, unsendable: page.unsendable, in: campaign,
                earliestStart: max(prepared.createdAt, campaign.resumedAt ?? .epoch, source?.stoppedAt ?? .epoch))
            return .stored(try CampaignLifecycle(tables).add(chunks, to: campaign, request: prepared.request))
        }
    }
}
