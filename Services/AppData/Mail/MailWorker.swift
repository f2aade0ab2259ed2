import Cryptography
import HTTP
import ParseCore
import Runtime
import Storage

/// Sends the mail that is waiting in the database. Any number of processes can do that at once.
///
/// A mail's token is made as it goes out, so it is never stored in clear. After a crash a mail can arrive twice.
struct MailWorker {
    private static let maxAtOnce = 4
    /// The waits between the tries, which come to about three hours.
    private static let retryDelays: [Duration] = [1, 5, 30, 120, 600, 1800, 7200].map { .seconds($0) }

    let accounts: Accounts
    let mail: MailSettings

    private var storage: AppDataStorage { accounts.storage }

    func run() async {
        await repeatUntilCancelled("Sending mail") {
            let due = try await storage.read { try $0.pendingMail.due(limit: Self.maxAtOnce) }
            if due.isEmpty { await accounts.mailWakeup.wait(upTo: .milliseconds(500)) }
            try await withThrowingDiscardingTaskGroup { group in
                for pending in due { group.addTask { try await send(pending) } }
            }
        }
    }

    private func send(_ due: PendingMail) async throws {
        guard let (pending, message) = try await storage.write({ try lease(due, in: $0) }) else { return }
        do {
            switch mail.transport {
            case .inbox(let inbox): inbox(message)
            case .server(let server):
                try await server.send(message.message, from: mail.sender.address, to: message.recipient)
            }
        } catch let failure as MailServer.Failure {
            if !failure.isPermanent, let delay = Self.retryDelays.dropFirst(pending.attempts - 1).first {
                Log.recurring(.warn, "The mail server has not taken a mail, which will be tried again: \(failure).")
                return try await storage.write { try $0.pendingMail.retry(pending, after: delay) }
            }
            Log.error("A mail to the user \(pending.userId) has been given up: \(failure).")
        }
        try await storage.write { try $0.pendingMail.remove(pending) }
    }

    /// Returns nil if another process has taken the mail, or it cannot be sent.
    private func lease(_ due: PendingMail, in tables: AppDataTables) throws -> (PendingMail, Mail)? {
        let user = try tables.lockedUser(due.userId)?.object
        guard let pending = try tables.pendingMail.lease(due, for: MailServer.timeout * 2) else { return nil }
        let purpose = pending.purpose
        let token = [UInt8](randomCount: 24).hex
        let query = "token=\(token)&username=\((user?.text("username") ?? "").percentEncoded())"
        let message = Mail(
            purpose, to: user?.mailAddress ?? "", link: "\(mail.linkPrefix)/\(purpose.pathSegment)?\(query)",
            appName: accounts.settings.appName, sender: mail.sender, date: tables.now)
        guard let message else {
            Log.recurring(.warn, "The user \(pending.userId) has no address to which mail can be sent.")
            try tables.pendingMail.remove(pending)
            return nil
        }
        let lifetime = purpose == .passwordReset ? accounts.settings.passwordPolicy.resetLinkLifetime : purpose.lifetime
        try tables.mailTokens.add(token, for: purpose, userId: pending.userId, expiresAt: tables.now + lifetime)
        return (pending, message)
    }
}

extension MailPurpose {
    /// The last segment of its link's path, which is Parse Server's, so that a link from before a move still works.
    var pathSegment: String { self == .verification ? "verify_email" : "request_password_reset" }
}
