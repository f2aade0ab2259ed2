import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// The routes that report on stored pushes and pause, resume or cancel them: Belfry's own, and Parse's `_PushStatus`.
struct CampaignRoutes {
    let context: PushContext

    private var storage: PushStorage { context.storage }

    var routes: [Route] {
        let statuses = ClassReader(
            parseClass: .pushStatus, storage: storage, behaviours: context.behaviours, limits: context.limits)
        return [
            Route("GET", "push", .master, respond: list).taking(parameters: ["limit", "before", "state", "search"]),
            Route("GET", "push/channels", .master, respond: channels).taking(parameters: ["limit"]),
            Route("GET", "push/:id", .master, respond: report),
            Route("GET", "push/:id/request", .master, respond: storedRequest),
            Route("POST", "push/:id/cancel", .master, respond: cancel),
            Route("POST", "push/:id/pause", .master, respond: pause),
            Route("POST", "push/:id/resume", .master, respond: resume),
            Route("GET", "classes/_PushStatus", .masterOfClass, respond: statuses.find).taking(parameters: .ofFind),
            Route("GET", "classes/_PushStatus/:id", .masterOfClass, respond: statuses.get).taking(parameters: .ofGet),
            Route("PUT", "classes/_PushStatus/:id", .masterOfClass, respond: editStatus).takingFields,
            Route("DELETE", "classes/_PushStatus/:id", .masterOfClass, respond: deleteStatus),
        ]
    }

    private func report(_ request: ParseRequest) async throws -> Response {
        let push = try await storage.read { try PushFinder($0).require(id: request.pathParameter) }
        return Response(push.report(at: context.clock.now))
    }

    private func storedRequest(_ request: ParseRequest) async throws -> Response {
        var body = try await storage.read { tables in
            let key = try PushFinder(tables).require(id: request.pathParameter).campaign.key
            return try tables.campaigns.request(key: key)?.body ?? [:]
        }
        body["launchOf"] = body.removeValue(forKey: PushRequest.launchKey)
        return Response(.object(body))
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        let state = try request.parameters["state"].map { name in
            guard let state = name.string.flatMap(Campaign.State.init) else {
                let states = Campaign.State.allCases.map(\.rawValue).joined(separator: ", ")
                throw ParseError(.invalidQuery, "state must be one of \(states).")
            }
            return state
        }
        if let search = try PushSearch(request.parameters["search"], state: state) {
            return try await results(of: search, for: request)
        }
        let pushes = try await storage.read { tables in
            let page = try PushPage(request, in: tables)
            return try PushFinder(tables).list(before: page.before, state: state, limit: page.limit)
        }
        let now = context.clock.now
        return Response(["results": .array(pushes.map { $0.report(at: now) })])
    }

    private func results(of search: PushSearch, for request: ParseRequest) async throws -> Response {
        let page = try await storage.read { try PushPage(request, in: $0) }
        let found = try await search.run(for: page, in: storage)
        let now = context.clock.now
        var reply: JSONObject = ["results": .array(found.pushes.map { $0.report(at: now) })]
        reply["next"] = found.last.map { .string($0.status.objectId) }
        return Response(.object(reply))
    }

    private func channels(_ request: ParseRequest) async throws -> Response {
        let limit = try request.parameters.wholeNumber("limit") ?? 10_000
        let channels = try await storage.read { try $0.installations.channels(limit: limit) }
        return Response([
            "results": .array(channels.map { ["name": .string($0.name), "subscribers": JSON($0.subscribers)] })
        ])
    }

    private func cancel(_ request: ParseRequest) async throws -> Response {
        try await changeCampaign(request) { try CampaignLifecycle($1).cancel($0, reason: "Cancelled") }
    }

    private func pause(_ request: ParseRequest) async throws -> Response {
        try await changeCampaign(request) { try CampaignLifecycle($1).pause($0) }
    }

    /// A push is often resumed after a credential's file has been replaced, so every process reads those files again.
    private func resume(_ request: ParseRequest) async throws -> Response {
        try context.gateways.reloadCredentials()
        let response = try await changeCampaign(request) { campaign, tables in
            try tables.gatewayStates.raiseCredentialsVersion()
            guard let stored = try tables.campaigns.request(key: campaign.key) else { return campaign }
            let push = try PushRequest(stored, limits: context.limits)
            return try CampaignLifecycle(tables).resume(campaign, request: push)
        }
        context.plannerWakeup.signal()
        context.sendQueues.wakeAll()
        return response
    }

    /// Runs `change` on the campaign that the path names, and replies with its new report.
    private func changeCampaign(
        _ request: ParseRequest, _ change: @escaping @Sendable (Campaign, PushTables) throws -> Campaign
    ) async throws -> Response {
        let push = try await storage.writeCampaigns { tables in
            let push = try PushFinder(tables).lock(id: request.pathParameter)
            return try PushWithStatus(campaign: change(push.campaign, tables), status: push.status).withGoal(in: tables)
        }
        // This process stops sending at once. The others find out when they next store results.
        if !push.campaign.state.isActive { context.batchSenders.withdraw { $0.objectId == push.status.objectId } }
        return Response(push.report(at: context.clock.now))
    }

    private func editStatus(_ request: ParseRequest) async throws -> Response {
        let writer = ClassWriter(parseClass: .pushStatus, storage: storage)
        return try await storage.commit(request) { writer.save(try PlainSaveRules(to: .pushStatus, $0), for: $0) }
    }

    /// Cancels the push, and backdates its end so that retention removes its chunks soon.
    private func deleteStatus(_ request: ParseRequest) async throws -> Response {
        _ = try await changeCampaign(request) { campaign, tables in
            let lifecycle = CampaignLifecycle(tables)
            var campaign = try lifecycle.cancel(campaign, reason: "Cancelled")
            campaign.endedAt = .epoch
            try tables.objects(.pushStatus).delete(key: campaign.key)
            return try lifecycle.save(campaign)
        }
        return Response([:])
    }
}
