import HTTP
import ParseAPI
import ParseCore
import Platform
import Runtime

/// Asks the App Store about receipts. It has the limits of a webhook, since any client can cause a call.
final class AppStoreClient: Sendable {
    let settings: ReceiptSettings
    private let client: WebClient
    private let limits: Limits
    private let callsInFlight = Locked(0)

    init(_ settings: ReceiptSettings, server: ServerContext) {
        self.settings = settings
        client = server.client
        limits = server.settings.limits
    }

    /// Asks production first and the sandbox second, as Apple advises: its reviewers buy in the sandbox with a
    /// production build.
    ///
    /// - Parameter receipt: In base64.
    func verify(_ receipt: String) async throws -> ReceiptVerification {
        let callCount = callsInFlight.withLock { count in
            count += 1
            return count
        }
        defer { callsInFlight.withLock { $0 -= 1 } }
        guard callCount <= limits.webhookCalls else {
            throw ParseError(.tryLater, "Too many receipts are being checked (limits.webhookCalls). Try again shortly.")
        }
        var body: JSONObject = ["receipt-data": .string(receipt)]
        body["password"] = settings.sharedSecret.map(JSON.string)
        let verification = try await post(body, to: settings.url)
        guard verification.status == ReceiptVerification.sandboxStatus else { return verification }
        return try await post(body, to: settings.sandboxUrl)
    }

    private func post(_ body: JSONObject, to url: String) async throws -> ReceiptVerification {
        let reply: Response
        do {
            reply = try await client.send(
                "POST", to: url, headers: [("Content-Type", "application/json")], body: JSON.object(body).bytes,
                timeout: .seconds(limits.webhookSeconds), maxReplyBytes: limits.bodyBytes)
        } catch {
            throw Self.outage(error.description)
        }
        guard reply.status == 200 else { throw Self.outage("it answered with the status \(reply.status)") }
        guard let json = try? limits.json(from: reply.body, subject: ""), let verification = ReceiptVerification(json)
        else { throw Self.outage("its reply is not JSON with a status") }
        return verification
    }

    private static func outage(_ cause: String) -> ParseError {
        Log.recurring(.warn, "The App Store did not check a receipt: \(cause).")
        return ParseError(.tryLater, "The App Store cannot be asked about the receipt now. Try again later.")
    }
}
