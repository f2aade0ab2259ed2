import ParseCore

/// Expo's answer to a request, which has either `data` for each of its items, or `errors` about all of it.
struct ExpoResponse {
    /// A project demands an access token, and the request has none that covers it.
    static let unauthorized = "UNAUTHORIZED"

    private static let mixedProjects = "PUSH_TOO_MANY_EXPERIENCE_IDS"
    /// A hold is stored, and stops all sends to Expo.
    private static let maxHold = Duration.seconds(3600)

    private let status: Int
    private let json: JSON?
    private let retryAfter: Duration?

    init(status: Int, body: [UInt8], retryAfter: Duration?) {
        self.status = status
        self.retryAfter = retryAfter
        json = try? JSON(parsing: body)
    }

    var data: JSON? { status == 200 ? json?["data"] : nil }

    private var error: JSON? { json?["errors"]?.array?.first }

    var code: String { SendResult.reason(error?["code"]?.string, status: status) }

    /// Whether a few of the request's messages can have caused the error, so that the others may succeed without them.
    var mayConcernOnlySome: Bool {
        status == 413 || (status == 400 && error != nil) || code == Self.unauthorized || code == Self.mixedProjects
    }

    /// The project of each token, if Expo has refused the request for mixing projects.
    var projects: [String: String] {
        guard code == Self.mixedProjects else { return [:] }
        let pairs = (error?["details"]?.object ?? [:]).flatMap { project, tokens in
            (tokens.array ?? []).compactMap(\.string).map { ($0, project) }
        }
        return Dictionary(pairs) { first, _ in first }
    }

    /// The result for all items of a request that has no usable `data`.
    func failure(credential: String) -> SendResult {
        switch status {
        case 429: return .overQuota("TOO_MANY_REQUESTS", wait: min(retryAfter ?? .seconds(1), Self.maxHold))
        case 500...: return .unavailable(code, retryAfter: retryAfter)
        case 200 where error == nil: return .retryable("NoAnswer")
        case 200, 400, 413: if code != Self.unauthorized { return .rejected(code) }
        default: break
        }
        let message = "Expo refused \(credential) (\(code)). Check its accessToken and url."
        return .configurationError(ConfigurationError(scope: credential, reason: code, message: message))
    }

    /// What a ticket or a receipt says of its push. Its `message` is not shown, since it quotes the token.
    static func sendResult(of item: JSON, sentAt: Timestamp) -> SendResult {
        guard item["status"] != "ok" else { return .accepted }
        let reason = SendResult.plainWord(item["details"]?["error"]?.string) ?? "ExpoError"
        return reason == "DeviceNotRegistered" ? .tokenDead(reason, since: sentAt) : .rejected(reason)
    }
}
