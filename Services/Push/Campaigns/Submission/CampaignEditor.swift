import ParseCore
import Storage

/// Puts a validated push in the place of a scheduled one with the same id. It works inside its caller's transaction.
///
/// The planner may have read the old request already. The edit raises the campaign's `edits`, after which the planner
/// stores nothing that it has worked out from that one.
struct CampaignEditor {
    private let tables: PushTables

    init(_ tables: PushTables) { self.tables = tables }

    /// Returns the push as it is afterwards.
    func replace(with push: ValidatedPush) throws -> PushWithStatus {
        if let key = push.request.supersedeKey { try tables.campaigns.lock(supersedeKey: key) }
        let finder = PushFinder(tables)
        var campaign = try finder.lock(id: push.objectId).campaign
        let old = try editableRequest(of: campaign)
        try push.checkBeforeStoring(in: tables)
        try checkSources(of: push)
        let idempotencyKey = try PushRequest.text("idempotency_key", in: push.body)
        guard idempotencyKey == nil || idempotencyKey == old.body["idempotency_key"]?.string else {
            throw ParseError.invalidPush("An edit cannot change the idempotency_key. Leave it out.")
        }

        try updateKeys(of: campaign, from: old.body, to: push.request)
        let request = CampaignRequest(
            objectId: push.objectId, createdAt: push.createdAt, body: push.body, audience: nil)
        try tables.campaigns.replace(request, key: campaign.key)
        try tables.pushHashes.deleteAll(campaign: campaign.key)
        try tables.pushHashes.insert(push.hashes, campaign: campaign.key)
        try tables.objects(.pushStatus).edit(key: campaign.key, at: push.createdAt) { fields in
            let kept = fields.filter { !ValidatedPush.optionalStatusFields.contains($0.key) }
            fields = kept.merging(push.statusRow.fields)
        }
        if campaign.hasGoal { try tables.goalMeasurements.remove(of: .campaign(campaign.key)) }
        try push.startMeasuring(campaign: campaign.key, in: tables)
        campaign.takeSchedule(of: push.newCampaign(key: campaign.key))
        try CampaignLifecycle(tables).save(campaign)
        return try finder.require(id: push.objectId)
    }

    /// The campaign's stored request. Throws, with the cause, if the campaign can no longer be edited.
    func editableRequest(of campaign: Campaign) throws -> CampaignRequest {
        guard let request = try tables.campaigns.request(key: campaign.key) else {
            throw ParseError.invalidPush("The stored request of this push is missing.")
        }
        guard request.body[PushRequest.launchKey] == nil else {
            throw ParseError.invalidPush("A launch sends its experiment's message, and cannot be edited.")
        }
        guard campaign.automation == nil else {
            throw ParseError.invalidPush("This push is a run of an automation. Edit that instead.")
        }
        guard campaign.state == .scheduled || campaign.state == .paused else {
            throw ParseError.invalidPush(
                "Only a scheduled push can be edited, and the state of this one is \(campaign.state.rawValue).")
        }
        guard request.audience == nil else {
            throw ParseError.invalidPush(
                "This push has begun, since its audience has been taken, and cannot be edited. Cancel it, and send "
                    + "another.")
        }
        return request
    }

    /// A follow-up waits for its source, so pushes that followed each other in a circle would wait for ever.
    private func checkSources(of push: ValidatedPush) throws {
        var visited: Set<String> = []
        var next = try PushRequest.text("follow_up", in: push.body)
        while let id = next, visited.insert(id).inserted {
            guard id != push.objectId else {
                throw ParseError.invalidPush("follow_up leads back to this push, which would wait for itself.")
            }
            let source = try tables.objects(.pushStatus).key(objectId: id).flatMap(tables.campaigns.request)
            next = (source?.body["follow_up"] ?? source?.body[PushRequest.launchKey])?.string
        }
    }

    /// A `supersede_key` or an `audience_id` that the push did not have before acts as it would in a new one.
    private func updateKeys(of campaign: Campaign, from old: JSONObject, to request: PushRequest) throws {
        if let audienceId = request.audienceId, audienceId != old["audience_id"]?.string {
            try SavedAudiences(tables).recordUse(of: audienceId)
        }
        guard request.supersedeKey != (try PushRequest.text("supersede_key", in: old)) else { return }
        try tables.campaigns.set(supersedeKey: nil, key: campaign.key)
        try CampaignCreator(tables).cancelPushes(supersededBy: request)
        try tables.campaigns.set(supersedeKey: request.supersedeKey, key: campaign.key)
    }
}

extension Campaign {
    /// Waits for planning as `new` would, but stays paused if it is.
    fileprivate mutating func takeSchedule(of new: Campaign) {
        if state != .paused { state = new.state }
        planAt = new.planAt
        planningQueue = new.planningQueue
        experiment = new.experiment
        hasGoal = new.hasGoal
        heldOut = new.heldOut
        delayReason = nil
        edits += 1
    }
}
