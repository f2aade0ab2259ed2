import HTTP
import ParseCore

/// One request to Expo, with up to 100 messages.
///
/// Expo refuses a whole request for one message that it dislikes, or that belongs to another project. Such a batch is
/// divided and sent again, so that only the devices at fault fail.
struct ExpoBatch: Sendable {
    /// The message for one push of the `SendRequest`.
    struct Item: Sendable {
        let index: Int
        let message: JSON
    }

    static let maxCount = 100

    let items: [Item]
    let request: SendRequest
    let results: SendResultCollector
    let client: ExpoClient
    /// Whether it comes from dividing another.
    var isPart = false

    func send() {
        // A whole batch is always tried, since its devices may have nothing to do with those that were refused.
        if isPart, let stop = client.refusals.stop(pushId: request.pushId) { return recordForAll(stop) }
        let sentAt = client.clock.now
        let group = RequestGroup(pathPrefix: ExpoCredential.sendPath, headers: client.headers, permit: request.permit) {
            transfer, _ in
            handle(transfer, sentAt: sentAt)
        }
        let body = JSON.array(items.map(\.message)).bytes
        client.connections.send([OutboundRequest(in: group, index: 0, body: body)], isExpress: request.isExpress)
    }

    private func handle(_ transfer: TransferResult, sentAt: Timestamp) {
        switch transfer {
        case .answered(let answer, let retryAfter):
            let response = ExpoResponse(status: answer.status, body: answer.body, retryAfter: retryAfter)
            if let tickets = response.data?.array, tickets.count == items.count {
                return record(tickets, sentAt: sentAt)
            }
            if response.mayConcernOnlySome, response.projects.isEmpty {
                client.refusals.noteRefusedRequest(pushId: request.pushId, error: error(for: response))
            }
            if response.mayConcernOnlySome, items.count > 1 {
                for part in parts(byProject: response.projects) { part.send() }
            } else {
                recordForAll(result(of: response))
            }
        case .failed(let failure, let cause):
            recordForAll(SendResult(failure, cause: cause, credential: client.credential.name))
        case .withdrawn:
            recordForAll(.withdrawn)
        }
    }

    private func record(_ tickets: [JSON], sentAt: Timestamp) {
        if tickets.contains(where: { $0["status"] == "ok" }) { client.refusals.noteAccepted(pushId: request.pushId) }
        for (item, ticket) in zip(items, tickets) {
            var result = ExpoResponse.sendResult(of: ticket, sentAt: sentAt)
            if result == .rejected("MessageRateExceeded") { result = .throttled("MessageRateExceeded") }
            let id = ticket["id"]?.string.flatMap { $0.utf8.count <= Limits.identifierBytes ? $0 : nil }
            results.record(result, at: item.index, ticket: id)
        }
    }

    /// Anyone can save the token of a project of their own, so what one token can cause makes no other device wait.
    private func result(of response: ExpoResponse) -> SendResult {
        func isRepeat(of reason: String) -> Bool { items.allSatisfy { request[$0.index].lastReason == reason } }
        switch response.failure(credential: client.credential.name) {
        case .overQuota(let reason, let wait) where items.count == 1 || isPart || isRepeat(of: reason):
            return .throttled(reason, retryAfter: wait)
        case .configurationError(let refusal) where refusal.reason == ExpoResponse.unauthorized:
            let isStranger = items.allSatisfy {
                client.refusals.isStranger(request[$0.index].recipient.key, in: request)
            }
            // The device is tried once more, by when the answers for the others will have come.
            guard isRepeat(of: refusal.reason) else { return .throttled(refusal.reason) }
            return isStranger ? .rejected(refusal.reason) : .configurationError(error(for: response))
        case let result:
            return result
        }
    }

    /// What the operator is told if a refusal turns out to concern more than a few devices.
    private func error(for response: ExpoResponse) -> ConfigurationError {
        let name = client.credential.name
        let advice = response.code == ExpoResponse.unauthorized ? "its accessToken" : "the push's data"
        return ConfigurationError(
            scope: "\(name) (\(response.code))", reason: response.code,
            message: "Expo refused \(name) (\(response.code)). Check \(advice).", isCertain: false)
    }

    private func recordForAll(_ result: SendResult) {
        for item in items { results.record(result, at: item.index) }
    }

    /// A part for each project or, if that does not divide the batch, two halves.
    private func parts(byProject projects: [String: String]) -> [ExpoBatch] {
        var groups = Array(Dictionary(grouping: items) { projects[request[$0.index].recipient.token] }.values)
        if groups.count == 1 { groups = [Array(items[..<(items.count / 2)]), Array(items[(items.count / 2)...])] }
        return groups.map { ExpoBatch(items: $0, request: request, results: results, client: client, isPart: true) }
    }
}
