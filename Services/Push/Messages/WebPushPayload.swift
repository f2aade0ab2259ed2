import Cryptography
import HTTP
import ParseCore

extension Message {
    /// What the site's service worker gets: the push's data under its own names.
    ///
    /// - Parameter badge: This device's number.
    func webPayload(_ translation: Translation, badge: Int?, pushId: String) -> JSON {
        var data = translation.data
        if let badge { data["badge"] = JSON(badge) }
        data["push_hash"] = translation.pushHash(pushId: pushId)
        return .object(data)
    }
}

/// The headers that tell a push service how to treat a push. The settings give those that a push leaves open.
struct WebPushOptions: Sendable {
    /// The raw values are those of the header.
    enum Urgency: String, CaseIterable, Sendable {
        case veryLow = "very-low"
        case low, normal, high

        /// Reads one of these words, or one of Apple's numbers.
        init?(priority: JSON?) {
            let byNumber: [Double: Urgency] = [10: .high, 5: .normal, 1: .low]
            let named = priority?.string.flatMap { Urgency(rawValue: $0.trimmed.lowercased()) }
            guard let urgency = named ?? priority?.looseNumber.flatMap({ byNumber[$0] }) else { return nil }
            self = urgency
        }
    }

    /// Google refuses more.
    static let maxTimeToLiveSeconds = 28 * 24 * 3600
    private static let topicLength = 32

    var timeToLiveSeconds = maxTimeToLiveSeconds
    var urgency = Urgency.normal
    /// Stands in for a push's collapse id.
    var topic: String?

    func headers(of message: Message, expiry: Timestamp?, now: Timestamp) -> [Header] {
        let seconds = expiry?.seconds(after: now, upTo: Self.maxTimeToLiveSeconds) ?? timeToLiveSeconds
        var headers: [Header] = [("TTL", String(seconds)), ("Urgency", (message.urgency ?? urgency).rawValue)]
        // A topic has few characters to choose from, and Apple refuses some lengths, so it is always a hash.
        if let id = message.collapseId ?? topic {
            headers.append(("Topic", String(Digest.sha256(Array(id.utf8)).base64URL.prefix(Self.topicLength))))
        }
        // Without this, Windows refuses a push that is to be delivered now or never.
        if seconds == 0 { headers.append(("X-WNS-Cache-Policy", "no-cache")) }
        return headers
    }
}
