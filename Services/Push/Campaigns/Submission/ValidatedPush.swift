import ParseAPI
import ParseCore
import Storage

/// A new push that has passed its checks, and can be previewed or stored.
///
/// `PushRequest` checks what the body alone can show, each time that it is read. The checks here are made only once,
/// because they depend on what is stored, on the upstream server or on the gateways' settings.
struct ValidatedPush: Sendable {
    let objectId: String
    let request: PushRequest
    let createdAt: Timestamp
    /// The body to store. A saved audience is copied into its `where`, so that a later edit cannot change the push.
    private(set) var body: JSONObject
    /// The `where`. For a follow-up or a launch, it is that of the earlier push.
    let constraints: JSON
    let parsedConstraints: Where
    let gatewaySettings: GatewaySettings
    /// The hashes by which devices will report opens. They are worked out here, to keep the write short.
    let hashes: [MessageVariant: Set<String>]
    /// For a follow-up or a launch, the key of the campaign from which it takes its devices.
    private(set) var sourceCampaignKey: Int64?
    /// The key of its goal. `GoalTracker` sets it, before the push is stored.
    var goalKey: Int64?

    /// Whether any device may have to wait for the push's time.
    var isScheduled: Bool {
        let schedule = request.earliestVariant.schedule
        return schedule.firstStart > createdAt || schedule.isLocal
    }

    /// Validates a push that a caller has sent.
    ///
    /// - Parameter objectId: The id of the push that it is to replace, if it is an edit.
    init(_ request: ParseRequest, objectId: String = ParseObject.randomId(), context: PushContext) async throws {
        try request.authorizeSubqueries(of: request.body["where"])
        try await self.init(trusted: request.body, objectId: objectId, context: context)
        try rejectKeysWithoutEffect()
    }

    /// Validates a body that Belfry has made itself.
    ///
    /// - Parameter date: When it counts as submitted, if that is not now.
    init(
        trusted body: JSONObject, objectId: String = ParseObject.randomId(), createdAt date: Timestamp? = nil,
        context: PushContext
    ) async throws {
        self.objectId = objectId
        self.body = body
        createdAt = date ?? context.clock.now
        request = try PushRequest(body, createdAt: createdAt, limits: context.limits)
        gatewaySettings = context.gateways.settings
        hashes = request.hashes(pushId: objectId)
        switch request.audience {
        case .constraints(let object):
            constraints = .object(object)
        case .saved(let id):
            guard let saved = try await context.storage.read({ try SavedAudiences($0).constraints(of: id) }) else {
                throw ParseError.invalidPush("The audience \(id.quoted) does not exist.")
            }
            constraints = saved
            self.body["where"] = saved
        case .followUp(let id), .launchGroup(let id):
            let status = try await context.storage.read { try PushFinder($0).requireSource(id: id) }
            constraints = (try? JSON(parsing: status.object.text("query") ?? "")) ?? [:]
            sourceCampaignKey = status.key
        }
        parsedConstraints = try PushRequest.parse(constraints: constraints, now: createdAt, limits: context.limits)
        if sourceCampaignKey == nil { try await checkAnswerable(context: context) }
        try await PayloadCheck(push: self, context: context).run()
    }

    /// Checks the `where` against the installations' schema.
    ///
    /// The initializers leave this one check to the caller, who opens a transaction anyway.
    func checkTypes(in tables: PushTables) throws {
        do {
            try parsedConstraints.checkTypes(in: .installation, schema: tables.schemas.schema(of:))
        } catch let error as ParseError {
            throw error.asInvalidWhere
        }
    }

    /// The checks that a preview leaves out, with that of the types.
    func checkBeforeStoring(in tables: PushTables) throws {
        try checkTypes(in: tables)
        if let experiment = request.experiment, experiment.percent == nil {
            throw ParseError.invalidPush("experiment.percent is missing. POST /push/preview recommends one.")
        }
    }

    /// Checks that the stored events can answer the behaviours, and that the subqueries on the app's own classes
    /// can be answered.
    private func checkAnswerable(context: PushContext) async throws {
        do {
            let dueAt = max(createdAt, request.earliestVariant.schedule.firstStart)
            try await context.behaviours.check(parsedConstraints, dueAt: dueAt)
            for query in parsedConstraints.externalQueries {
                guard let classes = context.server.externalClasses else { throw query.unanswerable }
                try await classes.check(query)
            }
        } catch let error as ParseError {
            throw error.asInvalidWhere
        }
    }

    /// Refuses a key that the rest of the push leaves without effect. A stored push may have one, and is still sent.
    func rejectKeysWithoutEffect() throws(ParseError) {
        // The PHP SDK sends `local_time` beside a `push_time` without a zone, and also where there is no time at all.
        if body["local_time"] == true, body["push_time"]?.nonNull != nil, !request.hasLocalTime {
            throw .invalidPush("local_time needs a push_time without a zone, such as 2031-03-04T09:00:00.")
        }
        if body["notification"]?.nonNull != nil, body["rawPayload"]?.nonNull != nil {
            throw .invalidPush("rawPayload replaces FCM's whole message, so put the notification inside it.")
        }
        if request.experiment?.differsInTime == true, body["experiment"]?["percent"]?.nonNull ?? 100 != 100 {
            throw .invalidPush("Arms that differ in push_time take the whole audience. Leave experiment.percent out.")
        }
    }
}
