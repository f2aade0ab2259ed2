import ParseModel
import Platform
import Storage

/// All of a campaign that stays the same once planning has begun, parsed and ready for use.
final class Brief: Sendable {
    let key: Int64
    let objectId: String
    let createdAt: Timestamp
    let request: PushRequest
    let audience: FixedAudience
    let filter: Filter

    init(key: Int64, stored: CampaignRequest, request: PushRequest, audience: FixedAudience, limits: Limits)
        throws(ParseError)
    {
        (self.key, objectId, createdAt, self.request, self.audience) = (
            key, stored.objectId, stored.createdAt, request, audience
        )
        filter = try audience.filter(limits: limits)
    }
}

extension FixedAudience {
    func filter(limits: Limits) throws(ParseError) -> Filter {
        try PushRequest.parse(constraints: constraints, now: time, limits: limits).filter(answers: subqueryAnswers)
    }
}

/// Keeps the briefs of recent campaigns, so that a broadcast's request is not parsed again for every chunk.
final class BriefCache: Sendable {
    private static let capacity = 256

    private let limits: Limits
    private let briefs = Locked<[Int64: Brief]>([:])

    init(limits: Limits) { self.limits = limits }

    /// Nil until the campaign's planning has begun.
    func brief(for key: Int64, in tables: PushTables) throws -> Brief? {
        if let brief = briefs.withLock({ $0[key] }) { return brief }
        guard let stored = try tables.campaigns.request(key: key), let audience = stored.audience else { return nil }
        let request = try PushRequest(stored.body, createdAt: stored.createdAt, limits: limits)
        let brief = try Brief(key: key, stored: stored, request: request, audience: audience, limits: limits)
        briefs.withLock { briefs in
            if briefs.count >= Self.capacity { briefs = [:] }
            briefs[key] = brief
        }
        return brief
    }

    func forget(_ key: Int64) { briefs.withLock { $0[key] = nil } }
}
