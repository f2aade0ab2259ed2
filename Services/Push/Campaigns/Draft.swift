import ParseModel
import Storage

/// A push that has passed every check, and can be previewed or stored.
struct Draft: Sendable {
    let request: PushRequest
    let createdAt: Timestamp
    /// The body to store. A saved audience has become its `where`, so a later edit cannot change the push.
    private(set) var body: JSONObject
    /// The `where`; for a follow-up, that of the earlier push.
    let constraints: JSON
    let parsedConstraints: Where
    /// The key of the campaign that this one follows up.
    private(set) var earlierCampaign: Int64?

    init(_ body: JSONObject, context: PushContext) async throws {
        (self.body, createdAt) = (body, .now)
        request = try PushRequest(body, createdAt: createdAt, limits: context.limits)
        try context.gateways.check(request.message)
        switch request.audience {
        case .constraints(let object):
            constraints = .object(object)
        case .saved(let id):
            guard let saved = try await context.storage.read({ try $0.constraints(ofAudience: id) }) else {
                throw ParseError.invalidPush("The audience \(id.quoted) does not exist.")
            }
            constraints = saved
            self.body["where"] = saved
        case .followUp(let id):
            let status = try await context.storage.read { try $0.status(followedUp: id) }
            constraints = (try? JSON(parsing: status.object.text("query") ?? "")) ?? [:]
            earlierCampaign = status.key
        }
        parsedConstraints = try PushRequest.parse(constraints: constraints, now: createdAt, limits: context.limits)
        try await checkTypes(in: context.storage)
    }

    private func checkTypes(in storage: PushStorage) async throws {
        do {
            try await storage.read {
                try parsedConstraints.checkTypes(in: .installation, schema: $0.schemas.schema(of:))
            }
        } catch let error as ParseError {
            throw error.asFaultOfWhere
        }
    }

    /// Stores the campaign, cancels those that it supersedes, and returns its id.
    func store(in tables: PushTables) throws -> String {
        let status = ParseObject(createdAt: createdAt, fields: statusFields)
        let key = try tables.objects(.pushStatus).insert(status)
        let start = request.schedule.firstStart
        let isScheduled = start > createdAt || request.schedule.isLocal
        let campaign = Campaign(key: key, state: isScheduled ? .scheduled : .running, planAt: start, now: createdAt)

        let superseded = try request.supersedeKey.map(tables.campaigns.takeSupersedeKey) ?? []
        for earlier in superseded { try tables.cancel(earlier, cause: "Superseded") }
        try request.audienceId.map(tables.noteUse(ofAudience:))
        try tables.campaigns.insert(
            campaign, request: CampaignRequest(objectId: status.objectId, createdAt: createdAt, body: body),
            supersedeKey: request.supersedeKey)
        return status.objectId
    }

    private var statusFields: JSONObject {
        var fields: JSONObject = [
            "pushTime": .string(request.schedule.text), "query": .string(constraints.text),
            "payload": .string(JSON.object(body["data"]?.object ?? [:]).text), "source": "rest",
            "pushHash": .string(request.message.hash), "ACL": [:],
        ]
        fields["title"] = request.name.map(JSON.string)
        fields["expiration_interval"] = body["expiration_interval"]?.nonNull
        if fields["expiration_interval"] == nil || body["push_time"]?.nonNull == nil {
            fields["expiry"] = request.schedule.expiry(forStart: createdAt).map { JSON($0.milliseconds) }
        }
        return fields
    }
}

extension PushTables {
    func status(followedUp pushId: String) throws -> StoredObject {
        guard let status = try objects(.pushStatus).find(objectId: pushId) else {
            throw ParseError.invalidPush("The push \(pushId.quoted), which follow_up names, does not exist.")
        }
        return status
    }
}
