import ParseCore
import Storage

/// Sends pushes through Expo's push service, which passes them on to APNs and FCM.
final class ExpoGateway: PushGateway {
    /// Pushes that agree in these have the same message, apart from its language and badge.
    private struct Group: Equatable {
        let arm: Arm?
        let expiry: Timestamp?
        let isForApple: Bool
    }

    private let client: ExpoClient?

    init(_ credential: ExpoCredential?, clock: WallClock) throws {
        client = try credential.map { try ExpoClient($0, clock: clock) }
    }

    /// Whether it has one of the forms that Expo has given its tokens.
    static func isToken(_ text: String) -> Bool {
        guard let rest = text.after("ExponentPushToken[") ?? text.after("ExpoPushToken[") else {
            return APNsOptions.isUUID(text)
        }
        return rest.utf8.count > 1 && rest.hasSuffix("]") && rest.utf8.allSatisfy { $0 > 0x20 && $0 < 0x7F }
    }

    func send(_ request: SendRequest, results: SendResultCollector) async {
        guard let client else { return results.record(.rejected("NoCredentials"), forAllOf: request) }
        if let error = request.knownError(scope: client.credential.name) {
            return results.record(error, forAllOf: request)
        }
        let groups = request.grouped {
            Group(arm: $0.arm, expiry: $0.expiry, isForApple: $0.recipient.deviceType == .ios)
        }
        let items = groups.flatMap { group, part in
            self.items(for: part, as: group, now: client.clock.now, results: results)
        }
        for start in stride(from: 0, to: items.count, by: ExpoBatch.maxCount) {
            let batch = Array(items[start...].prefix(ExpoBatch.maxCount))
            ExpoBatch(items: batch, request: request, results: results, client: client).send()
        }
    }

    func forgetCredentialErrors() { client?.refusals.forget() }

    func receipts(for tickets: [SendTicket]) async throws(SendResult) -> [String: SendResult] {
        guard let client else { return [:] }
        let receipts = try await client.credential.receipts(of: tickets.map(\.id), over: client.receiptConnection).get()
        var results: [String: SendResult] = [:]
        for ticket in tickets {
            results[ticket.id] = receipts[ticket.id].map { ExpoResponse.sendResult(of: $0, sentAt: ticket.sentAt) }
        }
        return results
    }

    /// A push that cannot be sent gets its result at once, in place of an item.
    private func items(for request: SendRequest, as group: Group, now: Timestamp, results: SendResultCollector)
        -> [ExpoBatch.Item]
    {
        let builder = ExpoPayload(
            message: request.message(for: group.arm), pushId: request.pushId, expiry: group.expiry, now: now,
            isForApple: group.isForApple)
        var messages = PayloadCache(message: builder.message) { translation, badge -> JSONObject? in
            let message = builder.fields(for: translation, badge: badge)
            return ExpoPayload.size(of: message) <= ExpoPayload.maxBytes ? message : nil
        }
        return request.indices.compactMap { index in
            let push = request[index]
            guard Self.isToken(push.recipient.token) else {
                results.record(.rejected("BadExpoToken"), at: index)
                return nil
            }
            guard var message = messages.payload(for: push) else {
                results.record(.rejected("PayloadTooLarge"), at: index)
                return nil
            }
            message["to"] = .string(push.recipient.token)
            return ExpoBatch.Item(index: index, message: .object(message))
        }
    }
}
