import HTTP
import ParseAPI
import ParseCore
import Storage

/// `POST /push`, its preview, and the edit of a scheduled push.
///
/// A push takes these steps on its way to the gateways' queues:
///
/// 1. `ValidatedPush` checks the request.
/// 2. `CampaignCreator` stores it as a campaign, and the sender gets its reply.
/// 3. The campaign is planned: its devices are found, and stored in chunks. For a push to a few devices,
///    `InlineExpansion` does that as part of step 2. For any other, the `Planner` runs an `AudienceExpansion` when the
///    push is due.
/// 4. `CampaignLifecycle` enters the campaign in the queue of each gateway for which it has a chunk.
struct SubmitRoutes {
    let context: PushContext

    var routes: [Route] {
        [
            Route("POST", "push", .master, respond: submit).taking(body: .ofPush, code: .invalidPush)
                .acceptingIdempotencyKey,
            Route("POST", "push/preview", .master, allowsReadOnlyKey: true, respond: preview)
                .taking(body: .ofPush + [SamplePreview.key], code: .invalidPush),
            Route("PUT", "push/:id", .master, respond: edit).taking(body: .ofPush, code: .invalidPush),
        ]
    }

    /// Replies as soon as the campaign is on disk. Sending happens afterwards.
    private func submit(_ request: ParseRequest) async throws -> Response {
        var request = request
        let idempotencyKey = try IdempotencyKey(request)
        if let idempotencyKey {
            // A repeat is to get the first reply again, not the error that a repeated request id causes.
            request.requestId = nil
            // This comes before validation, which could fail by now: the push's audience may have been deleted.
            if let id = try await context.storage.read(idempotencyKey.earlierPushId) { return .accepted(pushId: id) }
        }
        let submission = try await validateAndStore(request, idempotencyKey: idempotencyKey)
        withdrawPushes(supersededBy: request, pushId: submission.pushId)
        wakeWorkers(for: submission)
        return .accepted(pushId: submission.pushId)
    }

    private func validateAndStore(_ request: ParseRequest, idempotencyKey: IdempotencyKey?) async throws -> Submission {
        try await context.storage.claimingIdOnRefusal(of: request) {
            let push = try await GoalTracker(context: context).validatedAndTracked {
                try await ValidatedPush(request, context: context)
            }
            return try await context.storage.writeCampaigns { tables in
                try tables.claimId(of: request)
                try idempotencyKey?.lock(in: tables)
                // Another request with the same key may have been stored during validation.
                if let id = try idempotencyKey?.earlierPushId(in: tables) { return .duplicate(pushId: id) }
                try idempotencyKey?.save(pushId: push.objectId, in: tables)
                if let key = push.request.supersedeKey { try tables.campaigns.lock(supersedeKey: key) }
                return try CampaignCreator(tables).create(push)
            }
        }
    }

    private func edit(_ request: ParseRequest) async throws -> Response {
        let id = request.pathParameter
        // If the push cannot be edited at all, that is the cause to give, whatever else is wrong with the body.
        try await context.storage.read { tables in
            _ = try CampaignEditor(tables).editableRequest(of: try PushFinder(tables).require(id: id).campaign)
        }
        let push = try await GoalTracker(context: context).validatedAndTracked {
            try await ValidatedPush(request, objectId: id, context: context)
        }
        let edited = try await context.storage.writeCampaigns { try CampaignEditor($0).replace(with: push) }
        withdrawPushes(supersededBy: request, pushId: id)
        context.plannerWakeup.signal()
        return Response(edited.report(at: context.clock.now))
    }

    /// The superseded pushes are cancelled in storage, but this process may still be sending some of them.
    private func withdrawPushes(supersededBy request: ParseRequest, pushId: String) {
        guard let supersedeKey = request.body["supersede_key"]?.string else { return }
        context.batchSenders.withdraw { $0.request.supersedeKey == supersedeKey && $0.objectId != pushId }
    }

    private func wakeWorkers(for submission: Submission) {
        switch submission {
        case .needsPlanning:
            context.plannerWakeup.signal()
        case .queued(let campaign, let entries):
            if !entries.isEmpty { context.preparedCampaigns.insert(campaign) }
            for entry in entries { context.sendQueues.wake(for: entry) }
        case .duplicate:
            break
        }
    }

    private func preview(_ request: ParseRequest) async throws -> Response {
        let sample = try SamplePreview(request)
        let push = try await ValidatedPush(request, context: context)
        try await context.storage.read(push.checkTypes)
        return Response(try await PushPreview(push: push, sample: sample, context: context).json())
    }
}

extension [AcceptedKey] {
    /// The keys of a push. `Experiment` checks those inside `experiment`.
    static let ofPush: Self = [
        "channels", .constraints, "audience_id", "follow_up", "data", "image", "link", "template", "push_time",
        "if_past",
        "expiration_time", "expiration_interval", "push_type", "priority", "collapse_id", "notification", "rawPayload",
        "name", "idempotency_key", "rate", "urgent", "exempt", "supersede_key", "experiment", "local_time",
        AcceptedKey("goal", holding: .object(Goal.keys.map { AcceptedKey($0) })), "holdout_percent",
    ]
}

extension Response {
    /// Parse's reply to a push that has been stored.
    static func accepted(pushId: String) -> Response {
        Response(["result": true], headers: [("X-Parse-Push-Status-Id", pushId)])
    }
}
