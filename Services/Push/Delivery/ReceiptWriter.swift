import Cryptography
import ParseCore
import Storage

/// Stores what receipts say, in one transaction: it fails the devices that were not reached after all, retires dead
/// tokens, and removes the tickets. Doing that twice changes nothing.
struct ReceiptWriter {
    private struct Failure {
        let ticket: SendTicket
        let reason: String
        let isTokenDead: Bool
    }

    let tables: PushTables

    /// - Parameter lifetime: A ticket that is this old and has no receipt is given up, and its push stays sent.
    /// - Returns: The tickets that it has left out, because another transaction has locked their campaigns.
    func store(_ receipts: [String: SendResult], of tickets: [Int64: SendTicket], lifetime: Duration) throws
        -> [Int64: SendTicket]
    {
        let failures = tickets.values.compactMap { ticket -> Failure? in
            switch receipts[ticket.id] {
            case .rejected(let reason): Failure(ticket: ticket, reason: reason, isTokenDead: false)
            case .tokenDead(let reason, _): Failure(ticket: ticket, reason: reason, isTokenDead: true)
            default: nil
            }
        }
        let locks = try tables.campaigns.lockIfFree(keys: Set(failures.map(\.ticket.location.campaign)).sorted())
        var uncountedSends: [Int64: [Int64]] = [:]
        for (key, failures) in Dictionary(grouping: failures, by: \.ticket.location.campaign) {
            guard let campaign = locks.locked[key] else { continue }
            for ticket in try fail(failures, in: campaign) {
                uncountedSends[ticket.installation, default: []].append(ticket.location.chunk)
            }
        }
        try retireTokens(of: failures.filter(\.isTokenDead).map(\.ticket))
        try tables.countedSends.takeBack(uncountedSends)

        let leftOut = tickets.filter { locks.busy.contains($0.value.location.campaign) }
        let settled = tickets.filter { key, ticket in
            leftOut[key] == nil && (receipts[ticket.id] != nil || tables.now - ticket.sentAt > lifetime)
        }
        try tables.sendTickets.remove(keys: settled.keys.sorted())
        return leftOut
    }

    /// Returns the tickets whose records it has changed.
    private func fail(_ failures: [Failure], in campaign: Campaign) throws -> [SendTicket] {
        var campaign = campaign
        var changed: [SendTicket] = []
        let byChunk = Dictionary(grouping: failures, by: \.ticket.location.chunk)
        for var chunk in try tables.chunks.find(ids: Array(byChunk.keys)).values where chunk.campaign == campaign.key {
            for failure in byChunk[chunk.id] ?? [] {
                let index = failure.ticket.location.index
                // A push that was opened has arrived, by an earlier try.
                guard chunk.records.indices.contains(index), chunk.records[index].state == .sent,
                    !chunk.records[index].isOpened
                else { continue }
                chunk.records[index].settle(.failed, reason: failure.reason, at: tables.now)
                campaign.counts.countLateFailure(of: chunk.records[index])
                changed.append(failure.ticket)
            }
            try tables.chunks.save(chunk)
        }
        campaign.updatedAt = max(campaign.updatedAt, tables.now)
        try campaign.passCountsToAutomation(in: tables)
        try tables.campaigns.save(campaign)
        return changed
    }

    private func retireTokens(of tickets: [SendTicket]) throws {
        let recipients = try tables.installations.recipients(keys: Set(tickets.map(\.installation)).sorted())
        let dead = recipients.compactMap { recipient -> DeadToken? in
            let digest = SendTicket.digest(of: recipient.token)
            let sends = tickets.filter { $0.installation == recipient.key && $0.tokenDigest == digest }
            return sends.map(\.sentAt).max().map { DeadToken(key: recipient.key, token: recipient.token, since: $0) }
        }
        try tables.installations.retire(dead + tables.installations.otherHolders(of: dead))
    }
}

extension SendTicket {
    init(id: String, of push: OutgoingPush, in chunk: Chunk) {
        self.init(
            id: id, sentAt: chunk.records[push.recordIndex].time,
            location: RecordLocation(campaign: chunk.campaign, chunk: chunk.id, index: push.recordIndex),
            installation: push.recipient.key, tokenDigest: Self.digest(of: push.recipient.token))
    }

    fileprivate static func digest(of token: String) -> [UInt8] { Array(Digest.sha256(Array(token.utf8)).prefix(8)) }
}
