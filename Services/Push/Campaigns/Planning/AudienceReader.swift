import ParseCore
import Storage

/// Reads a campaign's devices a page at a time, from the installations or from the chunks of an earlier campaign.
struct AudienceReader {
    /// The devices that one step of planning stores.
    struct Page: Sendable {
        /// The devices, in the order of their keys.
        var members: [AudienceMember]
        /// The keys of the installations that match, but cannot be sent to.
        var unsendable: [Int64] = []
        /// How far planning has come once they are stored.
        let progress: Campaign.PlanningProgress
        /// The queue that suits the work that is left.
        var nextQueue: Campaign.PlanningQueue
    }

    private static let rowsPerRead = 1000
    /// A sparse audience takes several reads to fill a chunk. After this long, the page ends with what it has.
    private static let maxPageDuration = Duration.milliseconds(100)

    private let campaign: PreparedCampaign
    private let source: AudienceSourceCampaign?
    private let context: PushContext
    /// The first read sets up the scan, and later pages continue it.
    private var scan: KeyScan?

    init(for campaign: PreparedCampaign, source: AudienceSourceCampaign?, context: PushContext) {
        self.campaign = campaign
        self.source = source
        self.context = context
    }

    mutating func nextPage(after cursor: Int64) async throws -> Page {
        if let source { return try await copyRecords(of: source, after: cursor) }
        return try await scanInstallations(after: cursor)
    }

    /// Here the cursor is the key of an installation.
    private mutating func scanInstallations(after cursor: Int64) async throws -> Page {
        let deadline = ContinuousClock.now + Self.maxPageDuration
        let timeLimit = TimeLimit(seconds: nil)
        let deduplicator = TokenDeduplicator(
            filter: campaign.filter, lastKey: campaign.audience.lastKey, request: campaign.request,
            gateways: context.gateways)
        var members: [AudienceMember] = []
        var unsendable: [Int64] = []
        while true {
            let result = try await timeLimit.forwardingCancellation { [scan, campaign, context] in
                try await context.storage.read { tables in
                    var scan =
                        try scan
                        ?? KeyScan(
                            .installation, matching: campaign.filter, after: cursor, through: campaign.audience.lastKey,
                            in: tables)
                    scan.timeLimit = timeLimit
                    let found = try Self.nextMembers(of: &scan, deduplicator: deduplicator, in: tables)
                    return (members: found.members, unsendable: found.unsendable, scan: scan)
                }
            }
            members += result.members
            unsendable += result.unsendable
            scan = result.scan
            if result.scan.isFinished || members.count >= AudienceExpansion.chunkSize || ContinuousClock.now >= deadline
            {
                return Page(
                    members: members, unsendable: unsendable,
                    progress: result.scan.isFinished ? .complete : .inProgress(cursor: result.scan.cursor),
                    nextQueue: result.scan.readsEveryRow ? .scanning : .indexed)
            }
        }
    }

    /// One device's text can take a regular expression past its limit, so the error tells the sender which device.
    private static func nextMembers(of scan: inout KeyScan, deduplicator: TokenDeduplicator, in tables: PushTables)
        throws
        -> (members: [AudienceMember], unsendable: [Int64])
    {
        do {
            let keys = try scan.nextKeys(in: tables, limit: rowsPerRead)
            let members = try tables.installations.members(
                keys: try deduplicator.withoutDuplicates(keys, in: tables),
                gateway: deduplicator.gateways.settings.defaultGateway)
            return (members, members.missing(among: keys))
        } catch let error as ParseError where error.code == .pastLimit {
            guard let objectId = scan.lastTried else { throw error }
            throw ParseError(.pastLimit, "\(error.message) That happened on the installation \(objectId).")
        }
    }

    /// Here the cursor is the id of one of the source's chunks.
    ///
    /// The new records keep the old revisions, so a device that has changed since is matched against the `where` again
    /// just before it is sent to.
    private func copyRecords(of source: AudienceSourceCampaign, after cursor: Int64) async throws -> Page {
        let limit = Self.rowsPerRead / AudienceExpansion.chunkSize
        let chunks = try await context.storage.read {
            try $0.chunks.page(campaign: source.key, after: cursor, limit: limit)
        }
        guard !chunks.contains(where: \.isDamaged) else {
            throw ParseError.invalidPush("The stored outcomes of the push that it takes its devices from are damaged.")
        }
        var members: [AudienceMember] = []
        for chunk in chunks {
            let pushService = chunk.gateway == .web ? AudienceMember.PushService.ofChunk(chunk.id) : nil
            for old in chunk.records where source.recordStates.contains(old.state) {
                var record = DeliveryRecord(
                    installation: old.installation, deviceType: old.deviceType, revision: old.revision)
                if old.state == .holdout {
                    guard campaign.request.holdoutPercent != nil else { continue }
                    record.state = .holdout
                }
                members.append(AudienceMember(gateway: chunk.gateway, pushService: pushService, record: record))
            }
        }
        members.sort { $0.record.installation < $1.record.installation }
        guard chunks.count == limit, let last = chunks.last else {
            return Page(members: members, progress: .complete, nextQueue: .indexed)
        }
        return Page(members: members, progress: .inProgress(cursor: last.id), nextQueue: .indexed)
    }
}

extension [AudienceMember] {
    /// Those of the keys that it has no device for. It must have none with another key.
    func missing(among keys: [Int64]) -> [Int64] {
        guard count < keys.count else { return [] }
        let present = Set(map(\.record.installation))
        return keys.filter { !present.contains($0) }
    }
}
