import Cryptography
import ParseCore

/// Checks a message against the rules of one payload format.
extension Message {
    /// The first value that could not be read. It is left out of the payload, which can still be sent.
    func unreadableValue(in format: PayloadFormat) -> String? {
        if format == .web || format == .expo { return nil }
        if format == .fcmAndroid { return fcm.androidProblem }
        if format == .fcmApple, fcm.rawPayload != nil || fcm.appleProblem != nil { return fcm.appleProblem }
        // The plain text is last, and what is wrong with it shows in every translation too.
        for translation in translations.reversed() {
            var reader = ValueReader()
            _ = Self.aps(from: translation.data, reader: &reader)
            guard let problem = reader.problem else { continue }
            return translation.locale.map { "In \($0.quoted), \(problem)" } ?? problem
        }
        return nil
    }

    func headerError(in format: PayloadFormat) -> PayloadError? {
        switch format {
        case .apns: apns.error
        // FCM sets the topic itself.
        case .fcmApple: fcm.rawPayload == nil && apns.error?.reason != "BadTopic" ? apns.error : nil
        case .fcmAndroid, .web, .expo: nil
        }
    }

    /// Set if some device's payload would be too large, in whichever language and with the longest badge. A template
    /// counts without its values.
    func sizeError(in format: PayloadFormat) -> PayloadError? {
        let badge = badge?.applied(to: JSON(BadgeChange.highest))
        for (index, translation) in translations.enumerated() {
            let shortest = template?.translations[index]?.withoutValues ?? translation
            if let error = sizeError(of: shortest, badge: badge, in: format) { return error }
        }
        return nil
    }

    func sizeError(of translation: Translation, badge: Int?, in format: PayloadFormat) -> PayloadError? {
        let pushId = Self.placeholderPushId
        let builder = FCMPayload(message: self, pushId: pushId, sendTime: .epoch, expiry: nil, now: .epoch)
        let expo = ExpoPayload(message: self, pushId: pushId, expiry: nil, now: .epoch)
        let size =
            switch format {
            case .apns: JSON.object(apnsPayload(translation, badge: badge)).bytes.count
            case .fcmApple: FCMPayload.appleSize(of: builder.forApple(translation, badge: badge))
            case .fcmAndroid: FCMPayload.androidSize(of: builder.forAndroid(translation))
            case .web: webPayload(translation, badge: badge, pushId: pushId).bytes.count
            case .expo: ExpoPayload.size(of: expo.fields(for: translation, badge: badge))
            }
        let (gateway, limit) =
            switch format {
            case .apns: ("APNs", apns.maxPayloadBytes)
            case .fcmApple, .fcmAndroid: ("FCM", FCMPayload.maxDataBytes)
            case .web: ("Web Push", WebPushCipher.maxTextBytes)
            case .expo: ("Expo", ExpoPayload.maxBytes)
            }
        guard size > limit else { return nil }
        let language = translation.locale.map { " in \($0.quoted)" } ?? ""
        return PayloadError(
            "PayloadTooLarge", "The payload\(language) has \(size) bytes; \(gateway) takes at most \(limit).")
    }
}
