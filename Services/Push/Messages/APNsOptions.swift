import Cryptography
import HTTP
import ParseCore

/// The `apns-*` headers of a push.
struct APNsOptions: Sendable {
    private static let topicSuffixes = [
        "alert": "", "background": "", "voip": ".voip", "pushtotalk": ".voip-ptt", "location": ".location-query",
        "complication": ".complication", "fileprovider": ".pushkit.fileprovider",
        "liveactivity": ".push-type.liveactivity", "controls": ".push-type.controls", "widgets": ".push-type.widgets",
        "accessory": ".push-type.accessory",
    ]
    static let maxCollapseIdBytes = 64

    private(set) var pushType = "alert"
    private(set) var priority = 10
    private(set) var collapseId: String?
    /// Replaces the topic of the installation or the credential.
    private(set) var topic: String?
    /// Why APNs would refuse these headers. It stops the push for Apple devices alone.
    private(set) var error: PayloadError?
    /// The keys of `data` that became headers, and so stay out of the payload.
    let headerKeys: Set<String>
    /// In seconds. The first beats the push's own expiry, and the second stands in for it.
    private var expiration: (override: Int?, fallback: Int?) = (nil, nil)
    private var identifiers: [Header] = []

    init(_ request: JSONObject, data: JSONObject, supersedeKey: String?) {
        // `id` is also a common name for an app's own data, so it is taken only if APNs could use it.
        let id = data["id"]?.string.flatMap { Self.isUUID($0) ? $0.lowercased() : nil }
        headerKeys = Set(
            ["topic", "pushType", "collapseId", "priority", "expiry", "requestId", "channelId"]
                + (id == nil ? [] : ["id"]))
        if let id { identifiers.append(("apns-id", id)) }
        do {
            try read(request, data: data, supersedeKey: supersedeKey)
        } catch {
            self.error = error
        }
    }

    private mutating func read(_ request: JSONObject, data: JSONObject, supersedeKey: String?) throws(PayloadError) {
        func given(_ name: String, or override: String) -> JSON? {
            [data[override], request[name], data[name]].lazy.compactMap { $0?.nonNull }.first
        }
        let givenType = given("push_type", or: "pushType")
        if let givenType { pushType = try Self.pushType(givenType) }
        let statedType = pushType
        // A silent push sent as an alert, APNs' default, never wakes the app.
        let becomesBackground = givenType == nil && Self.isSilent(data)
        if becomesBackground { pushType = "background" }
        collapseId = try Self.collapseId(given("collapse_id", or: "collapseId"), supersedeKey: supersedeKey)
        // Web Push and Expo use the above, and have words for the priority that APNs refuses.
        priority = try Self.priority(request["priority"]?.nonNull ?? data["priority"]?.nonNull, pushType: statedType)
        if becomesBackground { priority = 5 }
        expiration.override = try Self.seconds(data["expiry"])
        expiration.fallback = data["expiration_time"]?.looseTime.flatMap { UInt32(exactly: $0.seconds) }.map { Int($0) }
        for (key, header) in [("requestId", "apns-request-id"), ("channelId", "apns-channel-id")] {
            guard let value = try Self.headerText(data[key], "data.\(key)", reason: "BadHeader") else { continue }
            identifiers.append((header, value))
        }
        // Last, since an error in it leaves the other headers fit for use through FCM.
        let givenTopic = try Self.headerText(data["topic"], "data.topic", reason: "BadTopic")
        if let givenTopic, !Self.isTopic(givenTopic) {
            throw PayloadError("BadTopic", "data.topic goes into a header for APNs, so it must be a bundle id.")
        }
        topic = givenTopic
    }

    var maxPayloadBytes: Int { pushType == "voip" ? 5120 : 4096 }

    /// The topic for an app, with the suffix that this type of push needs.
    func topic(forApp bundleId: String) -> String {
        let suffix = Self.topicSuffixes[pushType] ?? ""
        return bundleId.hasSuffix(suffix) ? bundleId : bundleId + suffix
    }

    /// All but the topic and the authorization.
    func headers(expiry: Timestamp?) -> [Header] {
        let seconds =
            expiration.override ?? expiry.map { Int(min(max($0.seconds, 0), Int64(UInt32.max))) } ?? expiration.fallback
        let optional = [("apns-expiration", seconds.map(String.init)), ("apns-collapse-id", collapseId)]
        return [("apns-push-type", pushType), ("apns-priority", String(priority))]
            + optional.compactMap { name, value in value.map { (name, $0) } } + identifiers
    }

    static func isTopic(_ text: String) -> Bool {
        !text.isEmpty && text.utf8.allSatisfy { $0.isLetter || $0.isDigit || "._-".utf8.contains($0) }
    }

    /// Whether it wakes the app, and shows nothing in any language.
    private static func isSilent(_ data: JSONObject) -> Bool {
        guard
            ["content-available", "contentAvailable", "content_available", "aps"].contains(where: { data[$0] != nil })
        else { return false }
        var reader = ValueReader()
        let aps = Message.aps(from: data, reader: &reader)
        let isTranslated = data.contains { key, value in
            Message.Translation.suffix(of: key).flatMap(LanguageTag.parse(keySuffix:)) != nil && !value.isNull
        }
        return aps["content-available"] != nil && !isTranslated && data["badge"]?.nonNull == nil
            && ["alert", "badge", "sound"].allSatisfy { aps[$0] == nil }
    }

    private static func pushType(_ given: JSON) throws(PayloadError) -> String {
        guard let name = given.string?.trimmed.lowercased(), topicSuffixes[name] != nil else {
            let names = topicSuffixes.keys.sorted().joined(separator: ", ")
            throw PayloadError("InvalidPushType", "push_type must be one of \(names).")
        }
        return name
    }

    private static func priority(_ given: JSON?, pushType: String) throws(PayloadError) -> Int {
        let allowed =
            pushType == "background" ? [5] : ["location", "liveactivity"].contains(pushType) ? [10, 5] : [10, 5, 1]
        // Pushes written for Android too may carry its words for the priority.
        let word = given?.string?.trimmed.lowercased()
        guard let given, word != "high" else { return allowed[0] }
        let number = word == "normal" ? 5 : given.looseNumber
        guard let priority = allowed.first(where: { Double($0) == number }) else {
            let choices = allowed.map(String.init).joined(separator: " or ")
            throw PayloadError("BadPriority", "priority must be \(choices) for APNs' push type \(pushType).")
        }
        return priority
    }

    private static func collapseId(_ given: JSON?, supersedeKey: String?) throws(PayloadError) -> String? {
        guard let id = try headerText(given, "collapse_id", reason: "BadCollapseId") else {
            return supersedeKey.map {
                $0.utf8.count <= maxCollapseIdBytes && HeaderList.isSafe($0) ? $0 : Digest.md5(Array($0.utf8)).hex
            }
        }
        guard id.utf8.count <= maxCollapseIdBytes else {
            throw PayloadError(
                "BadCollapseId", "collapse_id has \(id.utf8.count) bytes; APNs takes at most \(maxCollapseIdBytes).")
        }
        return id
    }

    private static func headerText(_ given: JSON?, _ name: String, reason: String) throws(PayloadError) -> String? {
        guard let given = given?.nonNull, given != "" else { return nil }
        guard let text = given.looseText, HeaderList.isSafe(text), text.utf8.count <= 1024 else {
            throw PayloadError(
                reason, "\(name) goes into a header for APNs, so it must be short text without control characters.")
        }
        return text
    }

    private static func seconds(_ given: JSON?) throws(PayloadError) -> Int? {
        // Parse Server's library for APNs writes "no expiry" as -1.
        guard let given = given?.nonNull, given != -1 else { return nil }
        guard let seconds = given.looseNumber.flatMap({ UInt32(exactly: $0.rounded(.down)) }) else {
            throw PayloadError(
                "BadExpirationDate", "data.expiry goes into a header for APNs, so it must be seconds since 1970.")
        }
        return Int(seconds)
    }

    static func isUUID(_ text: String) -> Bool {
        let groups = text.splitBytes(at: "-")
        return groups.map(\.utf8.count) == [8, 4, 4, 4, 12] && groups.joined().utf8.allSatisfy { $0.hexValue != nil }
    }
}
