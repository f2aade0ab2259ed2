import ParseModel
import Storage

/// What a push would do, worked out without sending or storing anything.
struct Preview {
    let draft: Draft
    let context: PushContext

    private var message: Message { draft.request.message }

    func json() async throws -> JSON {
        var (byType, byLocale, warnings): ([String: Int], [String: Int], [String: Int]) = ([:], [:], [:])
        try await forEachRecipient { recipient in
            let translation = message.translations[message.translationIndex(for: recipient.locale)]
            byType[recipient.deviceType.name, default: 0] += 1
            byLocale[translation.locale ?? "default", default: 0] += 1
            if !context.gateways.hasCredentials(for: recipient) { warnings[recipient.deviceType.name, default: 0] += 1 }
        }
        let targeted = byType.values.reduce(0, +)
        let unreachable = warnings.sorted { $0.key < $1.key }.map {
            "\($1) \($0) devices have no credentials in the settings, and will fail."
        }
        let byTranslation = message.translations.map { ($0.locale ?? "default", payloads(for: $0)) }
        return [
            "targeted": JSON(targeted), "byDeviceType": JSON(counts: byType), "byLocale": JSON(counts: byLocale),
            "payloads": .object(JSONObject(byTranslation)),
            "warnings": .array(
                ((targeted == 0 ? ["No device matches."] : []) + unreachable + contentWarnings).map(JSON.string)),
        ]
    }

    private func forEachRecipient(_ visit: (Recipient) -> Void) async throws {
        guard let earlier = draft.earlierCampaign else {
            let search = Search(context.storage, seconds: context.limits.querySeconds)
            return try await search.forEachRecipient(
                matching: try await search.filter(for: draft.parsedConstraints), visit)
        }
        var cursor: Int64? = 0
        while let after = cursor {
            let (recipients, next) = try await context.storage.read { tables in
                let page = try tables.chunks.page(campaign: earlier, after: after, limit: 4)
                let keys = page.flatMap(\.slots).filter { $0.state == .sent }.map(\.installation)
                return (try tables.installations.recipients(keys: keys), page.last?.id)
            }
            for recipient in recipients { visit(recipient) }
            cursor = next
        }
    }

    private var fcm: FCMPayload {
        let start = max(draft.request.schedule.start.time(in: nil), draft.createdAt)
        let expiry = draft.request.schedule.expiry(forStart: start)
        return FCMPayload(message: message, pushId: "0000000000", sendTime: start, expiry: expiry, now: start)
    }

    private func payloads(for translation: Message.Translation) -> JSON {
        let payload = JSON.object(message.apnsPayload(translation, badge: message.badge?.applied(to: nil)))
        let headers = JSONObject(message.apns.headers(expiry: fcm.expiry).map { ($0.name, .string($0.value)) })
        return [
            "apns": ["headers": .object(headers), "payload": payload, "bytes": JSON(payload.bytes.count)],
            "fcm": ["message": .object(fcm.forAndroid(translation)), "bytes": JSON(fcm.androidSize(translation))],
        ]
    }

    private var contentWarnings: [String] {
        let aps = message.translations.last.flatMap {
            message.apnsPayload($0, badge: message.badge?.applied(to: nil))["aps"]
        }
        let isVisible = ["alert", "badge", "sound"].contains { aps?[$0] != nil }
        let type = message.apns.pushType
        let checks = [
            (type == "alert" && !isVisible, "Apple devices get nothing to show: there is no alert, badge or sound."),
            (type == "background" && isVisible, "A background push cannot show an alert, badge or sound."),
            (type == "background" && aps?["content-available"] != 1, "A background push needs content-available: 1."),
            (
                type == "liveactivity" && (aps?["event"] == nil || aps?["timestamp"] == nil),
                "A Live Activity needs aps.event and aps.timestamp."
            ),
            (
                message.translations.contains { fcm.androidSize($0) > FCMPayload.largestData },
                "The data is over FCM's \(FCMPayload.largestData) bytes, so Android devices will fail."
            ),
            (fcm.expiry?.hasPassed(at: fcm.now) == true, "The push expires before it is due."),
        ]
        return checks.filter(\.0).map(\.1)
    }
}
