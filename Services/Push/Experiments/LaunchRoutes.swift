import HTTP
import ParseAPI
import ParseCore
import Storage

/// The route that sends one arm of an experiment to its launch group, as a push of its own.
struct LaunchRoutes {
    let context: PushContext

    var routes: [Route] {
        [
            Route("POST", "push/:id/launch", .master, respond: launch).taking(
                body: ["arm", "if_past"], code: .invalidPush)
        ]
    }

    private func launch(_ request: ParseRequest) async throws -> Response {
        let id = request.pathParameter
        let found = try await context.storage.read { try PushFinder($0).requireWithRequest(id: id) }
        let campaign = found.campaign
        guard let stored = found.request, let experiment = try PushRequest(stored, limits: context.limits).experiment
        else { throw ParseError.invalidPush("The push \(id.quoted) is not an experiment.") }
        guard let arm = Arm(name: request.body["arm"]?.string) else {
            throw ParseError.invalidPush(#"arm must be "a" or "b"."#)
        }
        if let earlier = try campaign.earlierLaunchId(of: arm) { return .accepted(pushId: earlier) }
        let hasHeldNobody = campaign.isFullyPlanned && campaign.experiment?.split.held == 0
        guard experiment.percent != 100, !hasHeldNobody else {
            throw ParseError.invalidPush("The arms took the whole audience, so there is no launch group.")
        }

        let push = try await GoalTracker(context: context).validatedAndTracked {
            try await ValidatedPush(
                launching: experiment[arm], of: id, ifPast: request.body["if_past"]?.nonNull,
                keepsHoldout: campaign.automation == nil, context: context)
        }
        let launchId = try await context.storage.writeCampaigns { tables in
            if let key = push.request.supersedeKey { try tables.campaigns.lock(supersedeKey: key) }
            // The campaign is read again, since another launch, or a cancel, may have come in between.
            var campaign = try PushFinder(tables).lock(id: id).campaign
            if let earlier = try campaign.earlierLaunchId(of: arm) { return earlier }
            try CampaignCreator(tables).create(push)
            campaign.experiment?.launch = .launched(arm, pushId: push.objectId)
            try CampaignLifecycle(tables).save(campaign)
            return push.objectId
        }
        context.plannerWakeup.signal()
        return .accepted(pushId: launchId)
    }
}

extension Campaign {
    /// The id of the push that has launched `arm` already, if any. Throws if that arm can no longer be launched.
    fileprivate func earlierLaunchId(of arm: Arm) throws(ParseError) -> String? {
        switch experiment?.launch {
        case .pending, nil: return nil
        case .launched(arm, let pushId): return pushId
        case .launched(let other, let pushId):
            throw .invalidPush("Arm \(other.name) has been launched already, as the push \(pushId.quoted).")
        case .cancelled(let reason): throw .invalidPush("The launch was cancelled (\(reason)).")
        }
    }
}

extension ValidatedPush {
    /// Makes the push that sends `variant` to the launch group of the experiment `pushId`.
    ///
    /// - Parameters:
    ///   - ifPast: If given, it replaces the experiment's `if_past`.
    ///   - keepsHoldout: An automation's holdout still has the dead tokens that earlier runs have removed from the launch
    ///     group, so the two cannot be compared.
    fileprivate init(
        launching variant: Variant, of pushId: String, ifPast: JSON?, keepsHoldout: Bool, context: PushContext
    ) async throws {
        let droppedKeys = ["channels", "where", "audience_id", "follow_up", "idempotency_key"]
        var body = variant.body.filter { !droppedKeys.contains($0.key) }
        body[PushRequest.launchKey] = .string(pushId)
        if !keepsHoldout { body["holdout_percent"] = nil }
        body["if_past"] = ifPast ?? body["if_past"]
        let now = context.clock.now
        let schedule = try Schedule(body, createdAt: now)
        if schedule.lastStart <= now {
            switch schedule.ifPast {
            // A time that is past would use up the launch's `expiration_interval`.
            case .send: body["push_time"] = nil
            case .nextDay: break
            case .skip:
                throw ParseError.invalidPush(
                    #"The push_time has passed everywhere, so every device would be skipped. Give if_past: "send" or "next_day"."#
                )
            }
        }
        try await self.init(trusted: body, context: context)
    }
}
