import Cryptography
import HTTP
import ParseModel

/// The `apns-*` headers of a push. They are checked when it is submitted, since APNs would refuse every device.
struct APNsOptions: Sendable {
    private static let topicSuffixes = [
        "alert": "", "background": "", "voip": ".voip", "pushtotalk": ".voip-ptt", "location": ".location-query",
        "complication": ".complication", "fileprovider": ".pushkit.fileprovider",
        "liveactivity": ".push-type.liveactivity", "controls": ".push-type.controls", "widgets": ".push-type.widgets",
        "accessory": ".push-type.accessory",
    ]
    private static let longestCollapseId = 64

    let pushType: String
    let priority: Int
    let collapseId: String?
    /// Replaces the topic of the installation or the credential.
    let topic: String?
    /// The keys of `data` that became headers, and so stay out of the payload.
    let headerKeys: Set<String>
    /// In seconds. The first beats the push's own expiry, and the second stands in for it.
    private let expiration: (override: Int?, fallback: Int?)
    private var identifiers: [Header] = []

    init(_ request: JSONObject, data: JSONObject, supersedeKey: String?) throws(ParseError) {
        func given(_ name: String, or override: String) -> JSON? {
            [data[override], request[name], data[name]].lazy.compactMap { $0?.nonNull }.first
        }
        pushType = try Self.pushType(given("push_type", or: "pushType"), data: data)
        priority = try Self.priority(request["priority"]?.nonNull ?? data["priority"]?.nonNull, pushType: pushType)
        collapseId = try Self.collapseId(given("collapse_id", or: "collapseId"), supersedeKey: supersedeKey)
        topic = try Self.headerText(data["topic"], "topic")
        if let topic, !Self.isTopic(topic) { throw .invalidPush("topic must be a bundle id.") }
        expiration = (
            try Self.seconds(data["expiry"]),
            data["expiration_time"]?.number.flatMap { try? Self.seconds(.number($0 / 1000)) }
        )

        // `id` is also a common name for an app's own data, so it is taken only if APNs could use it.
        let id = data["id"]?.string.flatMap { Self.isUUID($0) ? $0.lowercased() : nil }
        let extras = [
            ("apns-id", id), ("apns-request-id", try Self.headerText(data["requestId"], "requestId")),
            ("apns-channel-id", try Self.headerText(data["channelId"], "channelId")),
        ]
        identifiers = extras.compactMap { name, value in value.map { (name, $0) } }
        headerKeys = Set(
            ["topic", "pushType", "collapseId", "priority", "expiry", "requestId", "channelId"]
                + (id == nil ? [] : ["id"]))
    }

    var largestPayload: Int { pushType == "voip" ? 5120 : 4096 }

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

    /// A silent push sent as an alert, APNs' default, never wakes the app.
    private static func pushType(_ given: JSON?, data: JSONObject) throws(ParseError) -> String {
        guard let given else {
            let isVisible = data.keys.contains { key in
                ["alert", "title", "badge", "sound"].contains(key.splitBytes(at: "-")[0]) && data[key] != .null
            }
            let aps = data["aps"]
            let wakesApp = data["content-available"] == 1 || aps?["content-available"] == 1
            return wakesApp && !isVisible && ["alert", "badge", "sound"].allSatisfy { aps?[$0] == nil }
                ? "background" : "alert"
        }
        guard let name = given.string, topicSuffixes[name] != nil else {
            throw .invalidPush("push_type must be one of \(topicSuffixes.keys.sorted().joined(separator: ", ")).")
        }
        return name
    }

    private static func priority(_ given: JSON?, pushType: String) throws(ParseError) -> Int {
        let allowed =
            pushType == "background" ? [5] : ["location", "liveactivity"].contains(pushType) ? [10, 5] : [10, 5, 1]
        // Pushes written for Android too may carry its words for the priority.
        guard let given, given != "high" else { return allowed[0] }
        guard let priority = given == "normal" ? 5 : given.int ?? given.string.flatMap({ Int($0) }),
            allowed.contains(priority)
        else {
            throw .invalidPush(
                "priority must be \(allowed.map(String.init).joined(separator: " or ")) for the push type \(pushType).")
        }
        return priority
    }

    private static func collapseId(_ given: JSON?, supersedeKey: String?) throws(ParseError) -> String? {
        guard let id = try headerText(given, "collapse_id") else {
            return supersedeKey.map {
                $0.utf8.count <= longestCollapseId && HeaderList.isSafe($0) ? $0 : Digest.md5(Array($0.utf8)).hex
            }
        }
        guard id.utf8.count <= longestCollapseId else {
            throw .invalidPush("collapse_id has \(id.utf8.count) bytes; APNs takes at most \(longestCollapseId).")
        }
        return id
    }

    private static func headerText(_ given: JSON?, _ name: String) throws(ParseError) -> String? {
        guard let given = given?.nonNull, given != "" else { return nil }
        guard let text = given.string ?? given.int.map(String.init), HeaderList.isSafe(text), text.utf8.count <= 1024
        else {
            throw .invalidPush(
                "\(name) goes into a header for APNs, so it must be short text without control characters.")
        }
        return text
    }

    private static func seconds(_ given: JSON?) throws(ParseError) -> Int? {
        guard let given = given?.nonNull else { return nil }
        guard let seconds = given.number.flatMap({ UInt32(exactly: $0.rounded(.down)) }) else {
            throw .invalidPush("data.expiry goes into a header for APNs, so it must be seconds since 1970.")
        }
        return Int(seconds)
    }

    private static func isUUID(_ text: String) -> Bool {
        let groups = text.splitBytes(at: "-")
        return groups.map(\.utf8.count) == [8, 4, 4, 4, 12] && groups.joined().utf8.allSatisfy { $0.hexValue != nil }
    }
}
