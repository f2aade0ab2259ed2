import ParseCore
import Storage

/// An attempt to find a push's whole audience inside the write that stores the push.
///
/// It succeeds for a push that is due at once, to a few devices that an index finds. That spares a push to one person
/// the planner's reads and a second commit.
enum InlineExpansion {
    /// `unsendable` are the keys of the installations that match, but cannot be sent to.
    case complete(PreparedCampaign, members: [AudienceMember], unsendable: [Int64])
    case leftToPlanner

    private static let maxLookUps = 16

    static func attempt(for push: ValidatedPush, in tables: PushTables) throws -> InlineExpansion {
        guard !push.isScheduled, push.sourceCampaignKey == nil, push.request.experiment == nil,
            !push.parsedConstraints.needsAnswers
        else { return .leftToPlanner }
        let filter = push.parsedConstraints.filter(answers: [])
        guard isQuick(filter) else { return .leftToPlanner }

        var scan = try KeyScan(.installation, matching: filter, in: tables)
        guard let lookUps = scan.lookUps, lookUps <= maxLookUps else { return .leftToPlanner }
        let keys = try scan.nextKeys(in: tables, limit: 2 * SendQueue.maxExpressDevices)
        guard scan.isFinished else { return .leftToPlanner }
        try tables.installations.prefetchMembers(keys: keys)
        // Choosing among the installations that share a token may take a while.
        guard try tables.installations.sharingToken(among: keys).isEmpty else { return .leftToPlanner }

        let members = try tables.installations.members(keys: keys, gateway: push.gatewaySettings.defaultGateway)
        let audience = ResolvedAudienceQuery(
            constraints: push.constraints, time: push.createdAt, subqueryAnswers: [],
            lastKey: try tables.installations.highestKey())
        let prepared = PreparedCampaign(
            objectId: push.objectId, createdAt: push.createdAt, request: push.request, audience: audience,
            filter: filter)
        return .complete(prepared, members: members, unsendable: members.missing(among: keys))
    }

    /// In SQLite other writes wait meanwhile, so a regular expression, a geographic shape or a long list is left to the planner.
    private static func isQuick(_ filter: Filter) -> Bool {
        switch filter {
        case .all(let parts), .any(let parts, _), .none(let parts, _):
            parts.count <= maxLookUps && parts.allSatisfy(isQuick)
        case .field(_, let condition, _): isQuick(condition)
        case .did, .inSet: false
        }
    }

    private static func isQuick(_ condition: Condition) -> Bool {
        switch condition {
        case .oneOf(let wanted): wanted.values.count <= maxLookUps
        case .not(let opposite): isQuick(opposite)
        case .compares, .exists, .version: true
        default: false
        }
    }
}
