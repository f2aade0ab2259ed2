import ParseCore

/// A push service's answer, and what it means for the device.
struct WebPushResponse {
    static let badTopic = "BadWebPushTopic"
    static let vapidRefused = "VapidRefused"
    static let unavailable = "PushServiceUnavailable"
    static let tooManyRequests = "TooManyRequests"

    /// Apple's words for a fault in our token.
    private static let tokenFaults = ["BadJwtToken", "BadAuthorizationHeader", "BadVapidPublicKey"]

    let status: Int
    let body: [UInt8]
    let retryAfter: Duration?
    var isFromWindows = false

    /// Whether the service says that it gets too many pushes.
    var isOverLimit: Bool { status == 429 || (status == 406 && isFromWindows) }

    /// Apple's word for the error. The others explain in sentences, which may quote the endpoint.
    private var word: String? { (try? JSON(parsing: body))?["reason"]?.string }

    /// Whether the page has subscribed with another public key than ours.
    private var isForOtherKey: Bool {
        let text = String(decoding: body, as: UTF8.self)
        return ["VapidPkHashMismatch", "do not correspond", "public key mismatch"].contains(where: text.containsBytes)
    }

    /// Whether the push service has refused our token, or says so of this subscription.
    var refusesToken: Bool {
        (status == 401 || status == 403) && !isForOtherKey && word.map(Self.tokenFaults.contains) != false
    }

    /// No answer makes other devices wait, since a stranger can have chosen the endpoint.
    ///
    /// - Parameter lastReason: Why the device's previous try failed.
    func sendResult(lastReason: String?, sentAt: Timestamp) -> SendResult {
        switch status {
        case 200..<300: .accepted
        case 300..<400: .rejected("Redirected")
        case 404, 410: .tokenDead("Unregistered", since: sentAt)
        case 400...403 where isForOtherKey: .rejected("VapidKeyMismatch")
        case 400 where word == Self.badTopic && lastReason != Self.badTopic: .interrupted(Self.badTopic)
        case 401, 403: lastReason == Self.vapidRefused ? .rejected(Self.vapidRefused) : .throttled(Self.vapidRefused)
        case 413: .rejected("PayloadTooLarge")
        case _ where isOverLimit: .throttled(Self.tooManyRequests, retryAfter: retryAfter)
        case 502...504: .throttled(Self.unavailable, retryAfter: retryAfter)
        // One subscription can cause these for ever, so they use up attempts.
        case 500...: .retryable(Self.unavailable, retryAfter: retryAfter)
        default: .rejected(SendResult.reason(word, status: status))
        }
    }
}
