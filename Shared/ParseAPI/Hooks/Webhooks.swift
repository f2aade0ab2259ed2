import HTTP
import ParseCore
import Platform
import Runtime

/// Calls webhooks. Each has its own cap on calls in flight, so one that hangs holds up no other.
package final class Webhooks: Sendable {
    /// What a cap applies to. Calls on behalf of clients have their own, so that clients cannot crowd out masters.
    private struct CallGroup: Hashable {
        let url: String
        let isForClient: Bool
    }

    let limits: Limits
    private let key: String?
    private let client: WebClient
    private let inFlight = Locked<[CallGroup: Int]>([:])

    init(key: String?, client: WebClient, limits: Limits) {
        self.key = key
        self.client = client
        self.limits = limits
    }

    /// Returns the hook's `success`, if it gave one. Its `error`, or any failure, is code 141.
    ///
    /// - Parameter name: Names the hook in messages. They must not show the URL, which can hold a secret.
    package func ask(_ name: String, at url: String, _ body: JSONObject, forClient: Bool = false) async throws -> JSON?
    {
        try await answer(of: name, at: url, to: body, forClient: forClient).get()
    }

    /// Like `ask`, but it returns the hook's own `error`, and throws only if the hook has given no proper answer.
    package func answer(of name: String, at url: String, to body: JSONObject, forClient: Bool = false) async throws
        -> Result<JSON?, ParseError>
    {
        let reply = try await post(.object(body), to: url, name: name, forClient: forClient)
        guard let answer = reply.isEmpty ? [:] : (try? limits.json(from: reply, subject: ""))?.objectOrEmptyList else {
            throw Self.failure(of: name, "its reply is not a JSON object")
        }
        guard let error = answer["error"]?.nonNull, error != false else { return .success(answer["success"]) }
        return .failure(ParseError(.scriptFailed, error.string ?? error["message"]?.string ?? error.text))
    }

    /// Returns the reply's body, and throws unless its status is a success.
    func post(_ body: JSON, to url: String, name: String, headers: [Header] = [], forClient: Bool = false) async throws
        -> [UInt8]
    {
        let group = CallGroup(url: url, isForClient: forClient)
        let callCount = beginCall(in: group)
        defer { endCall(in: group) }
        guard callCount <= limits.webhookCalls else {
            Log.recurring(.warn, "The webhook \(name) has too many calls under way, so further ones are refused.")
            throw ParseError(.tryLater, "The webhook \(name) has too many calls under way (limits.webhookCalls).")
        }
        var common: [Header] = [("Content-Type", "application/json")]
        if let key { common.append(("X-Parse-Webhook-Key", key)) }
        let reply: Response
        do {
            reply = try await client.send(
                "POST", to: url, headers: common + headers, body: body.bytes, timeout: .seconds(limits.webhookSeconds),
                maxReplyBytes: limits.bodyBytes)
        } catch {
            let cause = error.kind.publicDescription(timeout: "\(limits.webhookSeconds) s (limits.webhookSeconds)")
            throw Self.failure(of: name, cause, detail: error.description)
        }
        guard reply.status < 300 else { throw Self.failure(of: name, "it answered with the status \(reply.status)") }
        return reply.body
    }

    /// Returns how many of the group's calls are in flight, counting this one.
    private func beginCall(in group: CallGroup) -> Int {
        inFlight.withLock { counts in
            let count = counts[group, default: 0] + 1
            counts[group] = count
            return count
        }
    }

    private func endCall(in group: CallGroup) {
        inFlight.withLock { counts in
            let count = counts[group, default: 0] - 1
            counts[group] = count > 0 ? count : nil
        }
    }

    private static func failure(of name: String, _ cause: String, detail: String? = nil) -> ParseError {
        Log.recurring(.warn, "The webhook \(name) failed: \(detail ?? cause).")
        return ParseError(.scriptFailed, "The webhook \(name) failed: \(cause).")
    }
}
