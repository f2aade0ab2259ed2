import ParseCore
import Storage

/// Stores a validated push as a new campaign. It works inside its caller's transaction.
struct CampaignCreator {
    private let tables: PushTables

    init(_ tables: PushTables) { self.tables = tables }

    /// Stores the push, with its chunks if they are quick to find, and cancels the pushes that it supersedes. The
    /// caller must have locked its `supersede_key`.
    ///
    /// - Parameter automation: Set if the push is a run of a schedule.
    @discardableResult
    func create(_ push: ValidatedPush, for automation: AutomationLink? = nil) throws -> Submission {
        try push.checkBeforeStoring(in: tables)
        let expansion = try InlineExpansion.attempt(for: push, in: tables)
        let key = try tables.objects(.pushStatus).insert(push.statusRow)
        var campaign = push.newCampaign(key: key)
        if let automation {
            campaign.automation = automation
            try tables.automationCampaigns.insert(
                campaign: key, automation: automation.automation, createdAt: push.createdAt)
        }
        try push.startMeasuring(campaign: key, in: tables)

        switch expansion {
        case .complete(let prepared, var members, let unsendable):
            campaign.planning = .complete
            var holdout = try Holdout(of: campaign, pushId: push.objectId, request: push.request, in: tables)
            holdout?.draw(from: &members)
            try GoalEnrolment(tables, request: push.request).enrol(
                members, unsendable: unsendable, in: campaign, earliestStart: push.createdAt)
            let chunks = NewChunk.split(members, settings: push.gatewaySettings)
            let entries = try insert(campaign, for: push, audience: prepared.audience, chunks: chunks)
            return .queued(prepared, entries: entries)
        case .leftToPlanner:
            _ = try insert(campaign, for: push, audience: nil, chunks: [])
            return .needsPlanning(pushId: push.objectId)
        }
    }

    /// Writes all that belongs to the push except its status row, and returns its queue entries.
    private func insert(
        _ campaign: Campaign, for push: ValidatedPush, audience: ResolvedAudienceQuery?, chunks: [NewChunk]
    )
        throws -> [CampaignQueueEntry]
    {
        let request = push.request
        try cancelPushes(supersededBy: request)
        if let audienceId = request.audienceId { try SavedAudiences(tables).recordUse(of: audienceId) }
        let stored = CampaignRequest(
            objectId: push.objectId, createdAt: push.createdAt, body: push.body, audience: audience)
        try tables.campaigns.insert(stored, key: campaign.key)
        try tables.pushHashes.insert(push.hashes, campaign: campaign.key)
        let entries = try CampaignLifecycle(tables).add(chunks, to: campaign, request: request)
        if let supersedeKey = request.supersedeKey {
            try tables.campaigns.set(supersedeKey: supersedeKey, key: campaign.key)
        }
        return entries
    }

    func cancelPushes(supersededBy request: PushRequest) throws {
        guard let supersedeKey = request.supersedeKey else { return }
        // A launch shares the key with its experiment, which it must not cancel.
        if case .launchGroup = request.audience { return }
        for earlier in try tables.campaigns.takeSupersedeKey(supersedeKey) {
            try CampaignLifecycle(tables).cancel(earlier, reason: "Superseded")
        }
    }
}

extension ValidatedPush {
    /// The fields that `statusRow` has for some pushes only.
    static let optionalStatusFields = ["title", "expiration_interval", "expiry"]

    func newCampaign(key: Int64) -> Campaign {
        let start = request.earliestVariant.schedule.firstStart
        var campaign = Campaign(key: key, state: isScheduled ? .scheduled : .running, planAt: start, now: createdAt)
        campaign.experiment = request.experiment.map {
            ExperimentState(secondsUntilComparable: $0.secondsUntilComparable)
        }
        campaign.planningQueue = firstPlanningQueue
        campaign.hasGoal = request.goal != nil
        campaign.heldOut = request.holdoutPercent == nil ? nil : 0
        return campaign
    }

    /// Gives the campaign an empty measurement, if the push has a goal.
    func startMeasuring(campaign key: Int64, in tables: PushTables) throws {
        guard let goalKey, let settings = request.measurementSettings else { return }
        try tables.goalMeasurements.insert(for: .campaign(key), goal: goalKey, settings: settings)
    }

    private var firstPlanningQueue: Campaign.PlanningQueue {
        if request.isUrgent { return .urgent }
        return parsedConstraints.needsAnswers ? .subqueries : .new
    }

    /// The push's `_PushStatus` row, with the fields that only an edit changes. `Campaign.statusFields` has the others.
    var statusRow: ParseObject {
        let variant = request.earliestVariant
        var fields: JSONObject = [
            "pushTime": .string(variant.schedule.pushTimeText), "query": .string(constraints.text),
            "payload": .string(JSON.object(variant.body["data"]?.object ?? [:]).text), "source": "rest",
            "pushHash": .string(variant.message.hash), "ACL": [:],
        ]
        fields["title"] = request.name.map(JSON.string)
        fields["expiration_interval"] = variant.body["expiration_interval"]?.nonNull
        if fields["expiration_interval"] == nil || variant.body["push_time"]?.nonNull == nil {
            fields["expiry"] = variant.schedule.expiry(forStart: createdAt).map { JSON($0.milliseconds) }
        }
        return ParseObject(objectId: objectId, createdAt: createdAt, updatedAt: createdAt, fields: fields)
    }
}
