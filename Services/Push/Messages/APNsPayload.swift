import ParseModel

extension Message {
    /// Keys of `data` that move into `aps`, with their names there.
    private static let apsKeys: KeyValuePairs<String, String> = [
        "alert": "alert", "sound": "sound", "category": "category", "threadId": "thread-id",
        "interruptionLevel": "interruption-level", "targetContentIdentifier": "target-content-id",
    ]
    /// These move too, but mean something only as the number 1.
    private static let apsSwitches = ["content-available", "mutable-content"]
    private static let mappedKeys = Set(apsKeys.map(\.key) + apsSwitches + ["aps", "title", "badge"])

    /// What APNs gets. It is empty if `data` gives nothing to send.
    ///
    /// - Parameters:
    ///   - badge: This device's number.
    ///   - alertAsObject: FCM takes an Apple device's alert in no other form.
    func apnsPayload(_ translation: Translation, badge: Int?, alertAsObject: Bool = false) -> JSONObject {
        let data = translation.data
        var aps = data["aps"]?.object ?? [:]
        for (key, name) in Self.apsKeys { aps[name] = data[key]?.nonNull ?? aps[name] }
        for key in Self.apsSwitches where data[key] == 1 { aps[key] = 1 }
        if let badge { aps["badge"] = JSON(badge) }
        let title = data["title"]?.nonNull
        if title != nil || (alertAsObject && aps["alert"] != nil) {
            var alert = aps["alert"].map { $0.object ?? ["body": $0] } ?? [:]
            alert["title"] = title ?? alert["title"]
            aps["alert"] = .object(alert)
        }
        let custom = data.filter { !Self.mappedKeys.contains($0.key) && !apns.headerKeys.contains($0.key) }
        return aps.isEmpty ? custom : JSONObject([("aps", .object(aps))] + custom)
    }

    /// Refuses a push of which some device's payload would be too large.
    func checkSizeForAPNs() throws(ParseError) {
        for translation in translations {
            let size = JSON.object(apnsPayload(translation, badge: longestBadge)).bytes.count
            guard size > apns.largestPayload else { continue }
            let language = translation.locale.map { " in \($0.quoted)" } ?? ""
            throw .invalidPush("The payload\(language) has \(size) bytes; APNs takes at most \(apns.largestPayload).")
        }
    }

    private var longestBadge: Int? { badge?.applied(to: JSON(BadgeChange.highest)) }
}
