import Cryptography
import ParseCore
import Storage

/// The `push_hash` that the SDKs send with `AppOpened`.
package enum PushHash {
    /// The Apple SDK hashes `aps.alert` as it arrives. An object counts as its sorted keys, each followed by its value.
    package static func ofApple(payload: JSON?) -> String? {
        payload?["aps"]?["alert"]?.nonNull.map { md5(ofAlert: $0).hex }
    }

    /// The same for what one device is sent, without building all of its payload. Nil if it has no alert.
    static func md5(of translation: Message.Translation, in format: PayloadFormat) -> [UInt8]? {
        guard format == .apns || format == .fcmApple else { return nil }
        var reader = ValueReader()
        guard let alert = Message.aps(from: translation.data, reader: &reader)["alert"] else { return nil }
        return md5(ofAlert: format == .fcmApple ? Message.alertThroughFCM(alert) : alert)
    }

    private static func md5(ofAlert alert: JSON) -> [UInt8] {
        let flattened = alert.object?.sorted { $0.key.sortsByBytes(before: $1.key) }.map { key, value in
            key + (value.array ?? [value]).map(describe).joined()
        }
        return Digest.md5(Array((flattened?.joined() ?? describe(alert)).utf8))
    }

    /// The Android SDK sends back what it finds in the JSON text `data` of the message's data.
    static func ofAndroid(message: JSONObject) -> String? {
        guard let text = (message["android"]?["data"] ?? message["data"])?["data"]?.string else { return nil }
        return ofData(try? JSON(parsing: text))
    }

    /// A service worker and an Expo app send back what they find in the data that they get.
    package static func ofData(_ data: JSON?) -> String? { data?["push_hash"]?.nonNull.map { $0.string ?? $0.text } }

    /// FCM delivers to both platforms.
    package static func ofFCM(message: JSON?) -> String? {
        message?.object.flatMap(ofAndroid) ?? ofApple(payload: message?["apns"]?["payload"])
    }

    /// As Objective-C prints it.
    private static func describe(_ value: JSON) -> String {
        switch value {
        case .string(let text): text
        case .bool(let isTrue): isTrue ? "1" : "0"
        case .null: "<null>"
        default: value.text
        }
    }
}

extension PushRequest {
    /// The hashes of all that it can deliver: through any gateway, to any platform. An alert that differs by device
    /// gets its hashes as it is sent.
    func hashes(pushId: String) -> [MessageVariant: Set<String>] {
        var hashes: [MessageVariant: Set<String>] = [:]
        for arm in arms {
            let message = variant(arm).message
            let fcm = FCMPayload(message: message, pushId: pushId, sendTime: .epoch, expiry: nil, now: .epoch)
            for (index, translation) in message.translations.enumerated() {
                func ofApple(_ payload: JSON?, in format: PayloadFormat) -> String? {
                    let isPersonal = message.template(ofTranslation: index, in: format)?.hasPersonalAlert == true
                    return isPersonal ? PersonalHash.marker : PushHash.ofApple(payload: payload)
                }
                let delivered = [
                    ofApple(.object(message.apnsPayload(translation, badge: nil)), in: .apns),
                    ofApple(fcm.forApple(translation, badge: nil)["apns"]?["payload"], in: .fcmApple),
                    PushHash.ofAndroid(message: fcm.forAndroid(translation)),
                    PushHash.ofData(["push_hash": translation.pushHash(pushId: pushId)]),
                ]
                hashes[MessageVariant(arm: arm, translation: translation.number)] = Set(
                    delivered.compactMap { $0 }.filter { $0.utf8.count <= Limits.identifierBytes })
            }
        }
        return hashes
    }
}
