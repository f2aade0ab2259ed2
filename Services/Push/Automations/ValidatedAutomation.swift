import AnalyticsModel
import ParseAPI
import ParseCore
import Storage

/// An automation's definition that has passed its checks.
struct ValidatedAutomation: Sendable {
    /// What an automation's push never has, since the trigger decides it.
    private static let keysOfOnePush = ["push_time", "if_past", "local_time", "follow_up", "idempotency_key"]
    private static let audienceKeys = ["channels", "where", "audience_id"]

    let definition: Automation.Definition
    /// Nil for an event trigger.
    let cron: CronTrigger?
    /// Nil if neither the push nor the trigger has changed.
    private(set) var push: PushRequest?
    /// The key of the push's goal, once `trackingGoal` has run.
    private(set) var goalKey: Int64?

    /// - Parameter current: The definition that the request changes, which gives the parts that it leaves out.
    init(_ request: ParseRequest, changing current: Automation.Definition? = nil, context: PushContext) async throws {
        let body = request.body
        guard let trigger = body["trigger"].map(\.object) ?? current?.trigger else {
            throw ParseError.invalidPush("An automation needs trigger, an object with cron or event.")
        }
        guard let push = body["push"].map(\.object) ?? current?.push else {
            throw ParseError.invalidPush("An automation needs push, the body of a push.")
        }
        let name = body["name"] == nil ? current?.name : try PushRequest.text("name", in: body)
        definition = Automation.Definition(name: name, trigger: trigger.filter { !$0.value.isNull }, push: push)
        cron = try Self.checkTrigger(definition.trigger, limits: context.limits)
        if let current, (current.event == nil) != (cron != nil) {
            throw ParseError.invalidPush("A schedule cannot become an event trigger, or the other way round.")
        }
        try request.authorizeSubqueries(of: body["push"]?["where"])
        // An automation can be renamed while its push is faulty, as when its saved audience is gone.
        guard push != current?.push || definition.trigger != current?.trigger else { return }
        self.push = try await checkPush(context: context)
    }

    /// Call it before the automation is stored.
    func trackingGoal(context: PushContext) async throws -> ValidatedAutomation {
        guard let goal = push?.goal else { return self }
        var tracked = self
        tracked.goalKey = try await GoalTracker(context: context).track(goal).key
        return tracked
    }

    /// The body that an event's sends are made from. Without an audience, any device that is triggered gets it.
    static func withAudience(_ push: JSONObject) -> JSONObject {
        audienceKeys.contains { push[$0]?.nonNull != nil && push[$0] != "" } ? push : push.merging(["where": [:]])
    }

    private static func checkTrigger(_ trigger: JSONObject, limits: Limits) throws(ParseError) -> CronTrigger? {
        let isSchedule = trigger["cron"] != nil
        guard isSchedule != (trigger["event"] != nil) else {
            throw .invalidPush("trigger needs either cron or event.")
        }
        let keys = isSchedule ? CronTrigger.keys : EventTrigger.keys
        if let other = trigger.keys.first(where: { !keys.contains($0) }) {
            throw .invalidPush("trigger.\(other) does not go with \(keys[0]).")
        }
        if isSchedule { return try CronTrigger(trigger) }
        _ = try EventTrigger(trigger, limits: limits)
        return nil
    }

    private func checkPush(context: PushContext) async throws -> PushRequest {
        try rejectUnsuitableKeys()
        let body = cron == nil ? Self.withAudience(definition.push) : definition.push
        let push = try await ValidatedPush(trusted: body, context: context)
        try push.rejectKeysWithoutEffect()
        if cron != nil, let dimension = push.request.eventDimensions.min() {
            throw ParseError.invalidPush("The template has event.\(dimension), but a schedule has no event.")
        }
        try await context.storage.read(push.checkBeforeStoring)
        return push.request
    }

    private func rejectUnsuitableKeys() throws(ParseError) {
        let push = definition.push
        let hasTimedArm = Arm.allCases.contains { push["experiment"]?[$0.name]?["push_time"]?.nonNull != nil }
        if let key = hasTimedArm ? "push_time" : Self.keysOfOnePush.first(where: { push[$0]?.nonNull != nil }) {
            throw .invalidPush("An automation's push cannot have \(key).")
        }
        if cron == nil, let key = ["experiment", "rate", "supersede_key"].first(where: { push[$0]?.nonNull != nil }) {
            throw .invalidPush(
                "A push that an event triggers cannot have \(key), since it goes to one device at a time.")
        }
        if cron?.isLocal == true, push["supersede_key"]?.nonNull != nil {
            throw .invalidPush("With supersede_key, each run would cancel the one before it in the later zones.")
        }
    }
}
