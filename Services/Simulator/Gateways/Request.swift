import ParseCore

/// The parts of an HTTP request that a gateway looks at.
struct Request {
    /// Room for the largest payload that a gateway takes, with FCM's envelope and escapes around it.
    static let maxBodyBytes = 16_384

    /// Expo takes 100 messages in a request.
    private static let maxExpoBodyBytes = 100 * 5120

    var method: String?
    var path: String?
    var authorization: String?
    var contentType: String?
    var apns = APNsHeaders()
    /// The headers that only Web Push has.
    private(set) var webHeaders = JSONObject()
    private(set) var repeatsHeader = false
    private(set) var body: [UInt8] = []

    /// Whether the body is too large. If it is, `body` holds only the start of what was sent.
    var isOversized: Bool { body.count > bodyLimit }

    var isForExpo: Bool { path?.hasPrefix(SimulatedExpo.pathPrefix) == true }

    private var bodyLimit: Int { isForExpo ? Self.maxExpoBodyBytes : Self.maxBodyBytes }

    var bearerToken: String? {
        guard let text = authorization?.utf8, text.starts(with: "bearer ".utf8) || text.starts(with: "Bearer ".utf8)
        else { return nil }
        return String(text.dropFirst("bearer ".utf8.count))
    }

    var jsonBody: JSONObject? { (try? JSON(parsing: body, maxDepth: 128))?.object }

    mutating func addHeader(_ name: String, value: String) {
        let earlier: String? =
            switch name {
            case ":method": exchange(&method, with: value)
            case ":path": exchange(&path, with: value)
            case "authorization": exchange(&authorization, with: value)
            case "content-type": exchange(&contentType, with: value)
            case "apns-topic": exchange(&apns.topic, with: value)
            case "apns-push-type": exchange(&apns.pushType, with: value)
            case "apns-priority": exchange(&apns.priority, with: value)
            case "apns-expiration": exchange(&apns.expiration, with: value)
            case "apns-id": exchange(&apns.id, with: value)
            case "apns-collapse-id": exchange(&apns.collapseId, with: value)
            case "ttl", "urgency", "topic", "content-encoding":
                exchange(&webHeaders[name], with: .string(value))?.string
            default: nil
            }
        if earlier != nil { repeatsHeader = true }
    }

    mutating func addBody(_ bytes: some Collection<UInt8>) { body += bytes.prefix(max(0, bodyLimit + 1 - body.count)) }
}
