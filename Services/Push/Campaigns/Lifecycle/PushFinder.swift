import ParseCore
import Storage

/// Looks up stored pushes inside a transaction.
struct PushFinder {
    private let tables: PushTables

    init(_ tables: PushTables) { self.tables = tables }

    /// The push that a route's path names.
    func require(id: String) throws -> PushWithStatus {
        guard let push = try find(id: id) else { throw ParseError.pushNotFound(id: id) }
        return push
    }

    func find(id: String) throws -> PushWithStatus? {
        guard let status = try tables.objects(.pushStatus).find(objectId: id),
            let campaign = try tables.campaigns.find(key: status.key)
        else { return nil }
        return try PushWithStatus(campaign: campaign, status: status.object).withGoal(in: tables)
    }

    /// The push that a route's path names, with its campaign locked so that it can be changed.
    func lock(id: String) throws -> PushWithStatus {
        // The status row is read under the lock, since retention removes it while it holds that.
        guard let key = try tables.objects(.pushStatus).key(objectId: id),
            let campaign = try tables.campaigns.lock(key: key),
            let status = try tables.objects(.pushStatus).find(objectId: id)
        else { throw ParseError.pushNotFound(id: id) }
        return PushWithStatus(campaign: campaign, status: status.object)
    }

    /// The campaign that a route's path names, and its request. The request is missing only if storage is damaged.
    func requireWithRequest(id: String) throws -> (campaign: Campaign, request: CampaignRequest?) {
        let campaign = try require(id: id).campaign
        return (campaign, try tables.campaigns.request(key: campaign.key))
    }

    /// The status row of the push from which a follow-up or a launch takes its devices.
    func requireSource(id: String) throws -> StoredObject {
        guard let status = try tables.objects(.pushStatus).find(objectId: id) else {
            throw ParseError.invalidPush("The push \(id.quoted), which follow_up or a launch needs, does not exist.")
        }
        return status
    }

    /// The pushes whose keys are below `key`, newest first.
    func list(before key: Int64 = .max, state: Campaign.State? = nil, limit: Int) throws -> [PushWithStatus] {
        let campaigns = try tables.campaigns.list(before: key, state: state, limit: limit)
        // These come oldest first. Every listed campaign has one.
        let statuses = try tables.objects(.pushStatus).find(keys: campaigns.map(\.key))
        return try zip(campaigns, statuses.reversed()).map { PushWithStatus(campaign: $0, status: $1.object) }
            .withGoals(in: tables)
    }
}

extension ParseError {
    static func pushNotFound(id: String) -> ParseError {
        ParseError(.objectNotFound, "The push \(id.quoted) does not exist.")
    }
}
