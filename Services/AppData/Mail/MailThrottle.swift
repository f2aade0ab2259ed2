import HTTP
import ParseAPI
import ParseCore
import Runtime
import Storage

/// Queues mail for a request, unless too much has been asked for. The caller is not told, since that would show who
/// has an account.
struct MailThrottle {
    private static let window = Duration.seconds(3600)
    private static let maxPerRecipient = 5
    private static let maxPerClient = 200

    private let tables: AppDataTables
    private let isFromClient: Bool
    private let isWithinClientLimit: Bool

    /// Counts the request against its client's address. That is a write whether or not any mail follows, so the time
    /// of the reply tells nothing.
    init(for request: ParseRequest, in tables: AppDataTables) throws {
        self.tables = tables
        isFromClient = request.isFromClient
        let address = request.clientAddress.map { String($0.subscriber) }
        let total = try tables.throttles.increment(ThrottleCounter(["mail from", address ?? ""], window: Self.window))
        // All clients behind a proxy that hides their addresses would share one limit.
        isWithinClientLimit = address == nil || total <= Self.maxPerClient
    }

    func queue(_ purpose: MailPurpose, for user: ParseObject) throws {
        guard let recipient = user.mailAddress else { return }
        let counter = ThrottleCounter(["mail to", recipient.lowercased(), "\(purpose.rawValue)"], window: Self.window)
        guard try !isFromClient || (isWithinClientLimit && tables.throttles.increment(counter) <= Self.maxPerRecipient)
        else {
            return Log.recurring(
                .warn, "A mail to the user \(user.objectId) is not sent: too many have been asked for.")
        }
        try tables.pendingMail.add(purpose, userId: user.objectId)
    }
}
