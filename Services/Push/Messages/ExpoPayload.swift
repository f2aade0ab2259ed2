import Cryptography
import ParseCore

/// Builds Expo's message for one push, without its `to`.
///
/// The keys of the push's data that Expo knows become fields of the message. An app gets only the message's own `data`,
/// so all other keys go there. So does a value that Expo would refuse, along with every other message of its request.
struct ExpoPayload: Sendable {
    /// Expo passes on the limit of APNs and FCM.
    static let maxBytes = 4096

    /// Expo's name for each field, and the keys of the push's data that can give it. The first that does wins.
    private static let knownFields: [(name: String, keys: [String], form: ValueForm)] = [
        ("title", ["title"], .text),
        ("subtitle", ["subtitle"], .text),
        ("body", ["body", "alert"], .text),
        ("sound", ["sound"], sound),
        ("channelId", ["channelId"], .text),
        ("categoryId", ["categoryId", "category"], .text),
        ("icon", ["icon"], .text),
        ("tag", ["tag"], .text),
        ("threadId", ["threadId"], .text),
        ("targetContentId", ["targetContentId", "targetContentIdentifier"], .text),
        ("filterCriteria", ["filterCriteria"], .text),
        ("relevanceScore", ["relevanceScore"], .simple(expected: "a number") { $0.number.map { .number($0) } }),
        ("interruptionLevel", ["interruptionLevel"], .interruptionLevel),
        ("richContent", ["richContent"], .object([ValueForm.Field("image", .text)])),
        ("mutableContent", ["mutableContent", "mutable-content"], .boolean),
        ("contentAvailable", ["contentAvailable", "_contentAvailable", "content-available"], .boolean),
        ("priority", ["priority"], .choice(["default", "normal", "high"])),
        ("ttl", ["ttl"], .count),
        ("expiration", ["expiration"], .count),
    ]
    /// These tell Expo how to send, and are not a part of what arrives.
    private static let deliveryFields = ["priority", "ttl", "expiration", "collapseId"]

    private static let sound = ValueForm.object(
        [ValueForm.Field("name", .text), ValueForm.Field("critical", .boolean)],
        shortForm: .simple(expected: "a sound's name") { $0 == true ? "default" : $0.string.map(JSON.string) })

    let message: Message
    let pushId: String
    let expiry: Timestamp?
    let now: Timestamp
    var isForApple = true

    /// Expo passes it on to FCM, which throttles messages that have one, or to APNs, which refuses a long one.
    private var collapseId: String? {
        let id = isForApple ? message.collapseId : message.fcm.collapseKey
        return id.map { $0.utf8.count <= APNsOptions.maxCollapseIdBytes ? $0 : Digest.md5(Array($0.utf8)).hex }
    }

    /// - Parameter badge: This device's number.
    func fields(for translation: Message.Translation, badge: Int?) -> JSONObject {
        var rest = translation.data
        if let alert = rest["alert"]?.object, alert["body"] != nil {
            rest["alert"] = alert["body"]
            for key in ["title", "subtitle"] { rest[key] = rest[key] ?? alert[key] }
        }
        var sent = Self.takeFields(from: &rest)
        rest["badge"] = nil
        sent["badge"] = badge.map { JSON($0) }
        if message.hasImage, sent["richContent"] == nil { sent["richContent"] = rest["image"].map { ["image": $0] } }
        let isHigh = !message.isSilent && message.urgency ?? .high == .high
        sent["priority"] = sent["priority"] ?? .string(isHigh ? "high" : "normal")
        if let expiry { sent["ttl"] = JSON(expiry.seconds(after: now, upTo: FCMPayload.maxTimeToLiveSeconds)) }
        sent["collapseId"] = collapseId.map(JSON.string)

        // A push that was written for Parse Server has the app's own keys in `data.data`.
        let nested = rest["data"]?.object
        if nested != nil { rest["data"] = nil }
        var data = rest.merging(nested ?? [:])
        data["push_hash"] = translation.pushHash(pushId: pushId)
        sent["data"] = .object(data)
        return sent
    }

    /// What counts against `maxBytes`. Expo adds a little, so a message just below that can still be too large.
    static func size(of sent: JSONObject) -> Int {
        JSON.object(sent.filter { !deliveryFields.contains($0.key) }).bytes.count
    }

    private static func takeFields(from data: inout JSONObject) -> JSONObject {
        var taken = JSONObject()
        for (name, keys, form) in knownFields {
            for key in keys where taken[name] == nil {
                var reader = ValueReader()
                guard let value = reader.read(data[key], as: form, at: key), reader.problem == nil else { continue }
                taken[name] = value
                data[key] = nil
            }
        }
        return taken
    }
}
