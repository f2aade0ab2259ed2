import ParseCore

extension Message {
    /// Whether a person could notice it through APNs or FCM, in any language.
    var showsSomething: Bool {
        if badge != nil || fcm.notification != nil { return true }
        if let raw = fcm.rawPayload, Self.showsSomething(rawPayload: raw) { return true }
        return translations.contains { Self.showsSomething(data: $0.data) }
    }

    /// Whether it asks to wake the app without showing anything, also in Expo's words.
    var isSilent: Bool {
        let wakesApp = apns.pushType == "background" || translations.contains { $0.data["_contentAvailable"] == true }
        return wakesApp && !showsSomething && !hasBody
    }

    /// A browser shows every push that it gets, so it gets none that is plainly meant for something else.
    var isForBrowsers: Bool {
        let isOnlyBadge = badge != nil && translations.allSatisfy { $0.data.allSatisfy { $0.key == "badge" } }
        return ["alert", "background"].contains(apns.pushType) && !isSilent && !isOnlyBadge
    }

    /// Expo and browsers show this key, which APNs and FCM pass to the app.
    var hasBody: Bool { translations.contains { $0.data["body"]?.looseText?.isEmpty == false } }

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
