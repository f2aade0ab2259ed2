import ParseCore
import Runtime
import Storage

/// The worker that reads Expo's receipts, which tell of most failures only some time after the send.
///
/// Tickets are stored with the results of their sends, and removed with the effect of their receipts. So any process
/// can read them, and a crash loses none.
struct ReceiptWorker: Sendable {
    /// As many as Expo's own libraries ask for at a time.
    private static let batchSize = 300
    /// Expo drops a receipt after this long.
    private static let receiptLifetime = Duration.seconds(24 * 3600)
    private static let pollInterval = Duration.seconds(1)

    let context: PushContext

    func run() async {
        await repeatUntilCancelled("Reading Expo's receipts") {
            if try await context.storage.read({ try $0.sendTickets.hasDue() }) {
                if try await readBatch() == Self.batchSize { return }
            }
            try await Task.sleep(for: Self.pollInterval)
        }
    }

    /// Returns how many tickets it has dealt with. One that gets no receipt is asked for again after another delay.
    private func readBatch() async throws -> Int {
        let delay = context.settings.gateways.receiptDelay
        let tickets = try await context.storage.write {
            try $0.sendTickets.lease(limit: Self.batchSize, until: $0.now + delay)
        }
        guard !tickets.isEmpty else { return 0 }
        let receipts = await receipts(for: Array(tickets.values))
        // It goes on even while the process stops, since the tickets would otherwise wait for a whole delay.
        try await Task { try await store(receipts ?? [:], of: tickets) }.value
        return receipts == nil ? 0 : tickets.count
    }

    /// Nil if Expo has not answered.
    private func receipts(for tickets: [SendTicket]) async -> [String: SendResult]? {
        do {
            return try await context.gateways.gateway(of: .expo)?.receipts(for: tickets) ?? [:]
        } catch {
            Log.recurring(.warn, "Expo's receipts could not be read, and will be asked for again: \(error.cause)")
            return nil
        }
    }

    private func store(_ receipts: [String: SendResult], of tickets: [Int64: SendTicket]) async throws {
        var remaining = tickets
        while !remaining.isEmpty {
            remaining = try await context.storage.writeCampaigns { [remaining] tables in
                try ReceiptWriter(tables: tables).store(receipts, of: remaining, lifetime: Self.receiptLifetime)
            }
            if !remaining.isEmpty { try await Task.sleep(for: CampaignLocks.retryDelay) }
        }
        context.resultCounts.addReceipts(Array(receipts.values))
    }
}
