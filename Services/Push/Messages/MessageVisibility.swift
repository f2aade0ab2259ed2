import ParseCore

extension Message {
    /// Whether a person could notice it on any device, in any language. The sending policy binds only such a message.
    var showsSomething: Bool {
        if badge != nil || fcm.notification != nil { return true }
        if let raw = fcm.rawPayload, Self.showsSomething(rawPayload: raw) { return true }
        return translations.contains { Self.showsSomething(data: $0.data) }
    }

    /// Whether it asks to wake the app without showing anything.
    var isSilent: Bool { apns.pushType == "background" && !showsSomething }

    private static func showsSomething(data: JSONObject) -> Bool {
        var reader = ValueReader()
        let aps = aps(from: data, reader: &reader)
        return ["alert", "badge", "sound"].contains { aps[$0] != nil && aps[$0] != "" }
    }

    private static func showsSomething(rawPayload raw: JSONObject) -> Bool {
        if raw["notification"] != nil || raw["android"]?["notification"] != nil { return true }
        // The Parse Android SDK shows what it finds in this JSON text.
        let androidData = (raw["android"]?["data"] ?? raw["data"])?["data"]?.string.flatMap { try? JSON(parsing: $0) }
        return [androidData, raw["apns"]?["payload"]].contains { showsSomething(data: $0?.object ?? [:]) }
    }
}
