import ParseCore

/// Builds FCM's `message` for one push, without the token.
struct FCMPayload: Sendable {
    static let maxDataBytes = 4096
    /// In seconds.
    static let maxTimeToLiveSeconds = 28 * 24 * 3600
    private static let appleOnlyKeys: Set = [
        "badge", "content-available", "mutable-content", "priority", "expiration_time",
    ]

    let message: Message
    /// The Android SDK drops a push whose id it has seen, so a retry must carry the same id and time.
    let pushId: String
    let sendTime: Timestamp
    let expiry: Timestamp?
    let now: Timestamp

    /// Whether Belfry made all of it, so that a complaint cannot be about something that the sender wrote.
    var isKnownGood: Bool { message.fcm.notification == nil && message.fcm.rawPayload == nil }

    func forAndroid(_ translation: Message.Translation) -> JSONObject {
        if let raw = message.fcm.rawPayload { return raw }
        var android: JSONObject = [
            "priority": .string(message.fcm.priority), "data": .object(androidData(translation)),
        ]
        android["notification"] = translation.notification
        android["collapse_key"] = message.fcm.collapseKey.map(JSON.string)
        android["ttl"] = expiry.map { "\($0.seconds(after: now, upTo: Self.maxTimeToLiveSeconds))s" }
        return ["android": .object(android)]
    }

    func forApple(_ translation: Message.Translation, badge: Int?) -> JSONObject {
        if let raw = message.fcm.rawPayload { return raw }
        let headers = JSONObject(message.apns.headers(expiry: expiry).map { ($0.name, .string($0.value)) })
        let payload = message.apnsPayload(translation, badge: badge, throughFCM: true)
        var apns: JSONObject = ["headers": .object(headers), "payload": .object(payload)]
        if message.hasImage { apns["fcm_options"] = translation.data["image"].map { ["image": $0] } }
        return ["apns": .object(apns)]
    }

    /// - Parameter sent: What `forApple` has given.
    static func appleSize(of sent: JSONObject) -> Int { sent["apns"]?["payload"]?.bytes.count ?? 0 }

    /// What FCM counts against `maxDataBytes`: keys and values.
    ///
    /// - Parameter sent: What `forAndroid` has given.
    static func androidSize(of sent: JSONObject) -> Int {
        let data = (sent["android"]?["data"] ?? sent["data"])?.object ?? [:]
        let notification = (sent["notification"]?.object ?? [:]).merging(
            sent["android"]?["notification"]?.object ?? [:])
        let members = Array(data) + notification
        return members.reduce(0) { $0 + $1.key.utf8.count + ($1.value.string ?? $1.value.text).utf8.count }
    }

    /// Three strings, as the Android SDK reads them.
    private func androidData(_ translation: Message.Translation) -> JSONObject {
        var data = translation.data.filter { !Self.appleOnlyKeys.contains($0.key) }
        if let alert = data["alert"]?.object {  // The SDK would show it as raw JSON.
            data["alert"] = alert["body"]
            data["title"] = data["title"] ?? alert["title"]
        }
        // The SDK reports an open only if it finds one.
        data["push_hash"] = translation.pushHash(pushId: pushId)
        return ["push_id": .string(pushId), "time": .string(sendTime.iso), "data": .string(JSON.object(data).text)]
    }
}
