import ParseCore

/// The payloads that one variant would send, and what looks wrong with them.
struct VariantPreview {
    let variant: Variant
    let createdAt: Timestamp
    let webOptions: WebPushOptions

    private var message: Message { variant.message }

    /// The payloads of each translation, by its name.
    var payloads: JSON {
        let badge = message.badge?.applied(to: nil)
        return .object(JSONObject(message.translations.map { ($0.name, payloads(for: $0, badge: badge)) }))
    }

    /// The FCM message as it would be at the push's time, with a placeholder for the push's id.
    private var fcm: FCMPayload {
        let start = max(variant.schedule.start.time(in: nil), createdAt)
        let expiry = variant.schedule.expiry(forStart: start)
        return FCMPayload(
            message: message, pushId: Message.placeholderPushId, sendTime: start, expiry: expiry, now: start)
    }

    func payloads(for translation: Message.Translation, badge: Int?) -> JSON {
        let payload = JSON.object(message.apnsPayload(translation, badge: badge))
        let android = fcm.forAndroid(translation)
        let headers = JSONObject(message.apns.headers(expiry: fcm.expiry).map { ($0.name, .string($0.value)) })
        let web = message.webPayload(translation, badge: badge, pushId: fcm.pushId)
        let webHeaders = webOptions.headers(of: message, expiry: fcm.expiry, now: fcm.now)
        let expo = ExpoPayload(message: message, pushId: fcm.pushId, expiry: fcm.expiry, now: fcm.now)
            .fields(for: translation, badge: badge)
        return [
            "apns": ["headers": .object(headers), "payload": payload, "bytes": JSON(payload.bytes.count)],
            "fcm": ["message": .object(android), "bytes": JSON(FCMPayload.androidSize(of: android))],
            "web": [
                "headers": .object(JSONObject(webHeaders.map { ($0.name, .string($0.value)) })), "payload": web,
                "bytes": JSON(web.bytes.count),
            ],
            "expo": ["message": .object(expo), "bytes": JSON(ExpoPayload.size(of: expo))],
        ]
    }

    /// - Parameter formats: The formats that the audience's devices get.
    func warnings(for formats: Set<PayloadFormat>) -> [String] {
        var warnings: [String] = []
        for format in PayloadFormat.allCases where formats.contains(format) {
            guard let error = message.headerError(in: format) ?? message.sizeError(in: format) else { continue }
            warnings.append("\(error.message) \(format.devices) will fail.")
        }
        let usesAPSData = formats.contains(.apns) || (formats.contains(.fcmApple) && message.fcm.rawPayload == nil)
        if usesAPSData { warnings += appleWarnings }
        if formats.contains(.web), !message.isForBrowsers {
            warnings.append("A browser must show every push, so a silent one is not sent there. Browsers will fail.")
        }
        if fcm.expiry?.hasPassed(at: fcm.now) == true { warnings.append("The push expires before it is due.") }
        if !variant.schedule.isLocal, variant.schedule.hadPassed(in: nil) {
            warnings.append("The push_time has passed, so the push goes at once.")
        }
        for key in message.keysWithoutLanguage {
            warnings.append("\(key.quoted) names no language, so it is no translation, and goes to the app as it is.")
        }
        return warnings
    }

    private var appleWarnings: [String] {
        let aps = message.translations.last.flatMap {
            message.apnsPayload($0, badge: message.badge?.applied(to: nil))["aps"]
        }
        let isVisible = ["alert", "badge", "sound"].contains { aps?[$0] != nil }
        let type = message.apns.pushType
        var warnings: [String] = []
        if type == "alert", !isVisible {
            warnings.append("Apple devices get nothing to show: there is no alert, badge or sound.")
        }
        if type == "background", isVisible {
            warnings.append("A background push cannot show an alert, badge or sound.")
        }
        if type == "background", aps?["content-available"] != 1 {
            warnings.append("A background push needs content-available: 1.")
        }
        if type == "liveactivity", aps?["event"] == nil || aps?["timestamp"] == nil {
            warnings.append("A Live Activity needs aps.event and aps.timestamp.")
        }
        return warnings
    }
}
