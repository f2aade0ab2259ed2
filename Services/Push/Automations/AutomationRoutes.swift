import AnalyticsModel
import HTTP
import ParseAPI
import ParseCore
import Storage

/// The routes that create, change and report on automations.
struct AutomationRoutes {
    private static let maxAutomations = 500
    private static let previewedRuns = 5

    let context: PushContext

    private var storage: PushStorage { context.storage }

    var routes: [Route] {
        [
            Route("POST", "automations", .master, respond: create).takingAutomation,
            Route("POST", "automations/preview", .master, allowsReadOnlyKey: true, respond: preview).takingAutomation,
            Route("GET", "automations", .master, respond: list),
            Route("GET", "automations/:id", .master, respond: report),
            Route("PUT", "automations/:id", .master, respond: update).takingAutomation,
            Route("DELETE", "automations/:id", .master, respond: delete),
            Route("POST", "automations/:id/pause", .master, respond: pause),
            Route("POST", "automations/:id/resume", .master, respond: resume),
            Route("GET", "automations/:id/runs", .master, respond: runs).taking(parameters: ["limit"]),
            Route("GET", "automations/:id/installations/:objectId", .master, respond: explain),
        ]
    }

    private func create(_ request: ParseRequest) async throws -> Response {
        let objectId = ParseObject.randomId()
        try await storage.claimingIdOnRefusal(of: request) {
            let validated = try await ValidatedAutomation(request, context: context).trackingGoal(context: context)
            try await storage.writeCampaigns { tables in
                try tables.claimId(of: request)
                guard try tables.automations.lockAndCount() < Self.maxAutomations else {
                    throw ParseError(
                        .pastLimit, "The number of automations is past the limit of \(Self.maxAutomations).")
                }
                var automation = Automation(objectId: objectId, definition: validated.definition, createdAt: tables.now)
                if let cron = validated.cron { automation.startSchedule(cron, at: tables.now) }
                let key = try tables.automations.insert(automation)
                try AutomationLifecycle(tables, limits: context.limits).measure(automation: key, as: validated)
            }
        }
        await letChangeTakeEffect()
        return Response(["objectId": .string(objectId)], status: 201)
    }

    private func preview(_ request: ParseRequest) async throws -> Response {
        guard let cron = try await ValidatedAutomation(request, context: context).cron else { return Response([:]) }
        let first = cron.firstRun(startingAt: context.clock.now)
        let runs = first.map { Array(sequence(first: $0, next: cron.run(after:)).prefix(Self.previewedRuns)) } ?? []
        return Response(["nextRuns": .array(runs.map(cron.pushTime(ofRunAt:)))])
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        let reports = try await storage.read { try AutomationReport.all(of: try $0.automations.all(), in: $0) }
        return Response(["results": .array(reports.map(\.json))])
    }

    private func report(_ request: ParseRequest) async throws -> Response {
        try await storage.read { tables in
            let automation = try tables.automations.require(id: request.pathParameter)
            return Response(try AutomationReport.all(of: [automation], in: tables)[0].json)
        }
    }

    private func runs(_ request: ParseRequest) async throws -> Response {
        let limit = min(try request.parameters.wholeNumber("limit") ?? 100, 1000)
        let pushes = try await storage.read { tables in
            let automation = try tables.automations.require(id: request.pathParameter)
            let keys = Array(try tables.automationCampaigns.latest(limit, automations: [automation.key]).joined())
            let campaigns = try tables.campaigns.find(keys: keys)
            return try tables.objects(.pushStatus).find(keys: keys).reversed().compactMap { status in
                campaigns[status.key].map { PushWithStatus(campaign: $0, status: status.object) }
            }.withGoals(in: tables)
        }
        let now = context.clock.now
        return Response(["results": .array(pushes.map { $0.report(at: now) })])
    }

    private func explain(_ request: ParseRequest) async throws -> Response {
        let explanation = AutomationExplanation(
            automationId: request.captures[0], installationId: request.pathParameter, context: context)
        return Response(.object(try await explanation.json()))
    }

    /// What a request leaves out is taken from the stored definition, so it starts again if that changes during the checks.
    private func update(_ request: ParseRequest) async throws -> Response {
        var isStored = false
        while !isStored {
            let current = try await storage.read { try $0.automations.require(id: request.pathParameter) }.definition
            let validated = try await ValidatedAutomation(request, changing: current, context: context)
                .trackingGoal(context: context)
            isStored = try await storage.writeCampaigns { tables in
                let automation = try tables.automations.lock(id: request.pathParameter)
                guard automation.definition == current else { return false }
                try AutomationLifecycle(tables, limits: context.limits).redefine(automation, as: validated)
                return true
            }
        }
        await letChangeTakeEffect()
        return try await report(request)
    }

    private func pause(_ request: ParseRequest) async throws -> Response {
        try await change(request, to: .paused)
        return try await report(request)
    }

    /// As for a push, every process reads the credentials' files again.
    private func resume(_ request: ParseRequest) async throws -> Response {
        try context.gateways.reloadCredentials()
        try await storage.write { try $0.gatewayStates.raiseCredentialsVersion() }
        try await change(request, to: .active)
        return try await report(request)
    }

    private func delete(_ request: ParseRequest) async throws -> Response {
        try await change(request, to: .deleted)
        return Response([:])
    }

    /// The automation's unfinished campaigns follow it: the first of them in the same transaction, and any others in more.
    private func change(_ request: ParseRequest, to state: Automation.State) async throws {
        let limits = context.limits
        let first = try await storage.writeCampaigns { tables in
            let lifecycle = AutomationLifecycle(tables, limits: limits)
            let automation = try lifecycle.change(try tables.automations.lock(id: request.pathParameter), to: state)
            return (key: automation.key, step: try lifecycle.alignCampaigns(of: automation, after: 0))
        }
        var next: AutomationLifecycle.Alignment? = first.step
        while let step = next.take() {
            context.batchSenders.withdraw { step.stoppedPushIds.contains($0.objectId) }
            guard let cursor = step.cursor else { break }
            next = try await storage.writeCampaigns { tables in
                try tables.automations.lock(keys: [first.key]).first.map {
                    try AutomationLifecycle(tables, limits: limits).alignCampaigns(of: $0, after: cursor)
                }
            }
        }
        context.plannerWakeup.signal()
        context.sendQueues.wakeAll()
        await letChangeTakeEffect()
    }

    /// Waits until no process picks events by what it knew of the automations before the change.
    private func letChangeTakeEffect() async {
        context.automationWakeup.signal()
        try? await Task.sleep(for: EventSubscriptions.lifetime)
    }
}

extension Route {
    fileprivate var takingAutomation: Route {
        let triggerKeys = (CronTrigger.keys + EventTrigger.keys).map { AcceptedKey($0) }
        return taking(
            body: [
                "name", AcceptedKey("trigger", holding: .object(triggerKeys)),
                AcceptedKey("push", holding: .object(.ofPush)),
            ], code: .invalidPush)
    }
}
