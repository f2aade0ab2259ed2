import ConfigModel
import HTTP
import ParseCore

@testable import Push

/// A push that was accepted can be read again from its stored body, and makes payloads that are JSON.
func fuzzPush(_ bytes: [UInt8]) throws {
    let body = try readObject(bytes)
    _ = try PushRequest(body, createdAt: now, limits: limits)
    let push = mustSucceed { try PushRequest(try readObject(JSON.object(body).bytes), createdAt: now, limits: limits) }
    for variant in push.arms.map(push.variant) {
        let message = variant.message
        let start = variant.schedule.lastStart
        let fcm = FCMPayload(
            message: message, pushId: "push", sendTime: start, expiry: variant.schedule.expiry(forStart: start),
            now: now)
        let badge = message.badge?.applied(to: 1e300)
        let device = ParseObject(objectId: "row", createdAt: now, updatedAt: now, fields: ["a": #"{{ "\ }}"#])
        let values = TemplateValues(installation: device, event: ["a": 1])
        let rendered = message.template?.translations.compactMap { try? $0?.render(with: values, in: .fcmAndroid) }
        _ = message.showsSomething
        for translation in message.translations + (rendered ?? []) {
            let payloads: [JSONObject] = [
                message.apnsPayload(translation, badge: badge), fcm.forAndroid(translation),
                fcm.forApple(translation, badge: badge),
                message.webPayload(translation, badge: badge, pushId: "push").object ?? [:],
                ExpoPayload(message: message, pushId: "push", expiry: fcm.expiry, now: now)
                    .fields(for: translation, badge: badge),
            ]
            for payload in payloads.map(JSON.object) { expectEqual(try? JSON(parsing: payload.bytes), payload) }
        }
        for format in PayloadFormat.allCases {
            _ = message.unreadableValue(in: format)
            _ = message.headerError(in: format)
            _ = message.sizeError(in: format)
        }
    }
}

/// A subscription has one stored spelling, and the URL that would be called leads to the host that was checked.
func fuzzSubscription(_ bytes: [UInt8]) throws {
    let stored = try InstallationText.checked(String(decoding: bytes, as: UTF8.self), in: "deviceToken")
    guard let endpoint = try? WebPushSubscription(token: stored).endpoint else { return }
    expectEqual(InstallationText.normalized(stored, in: "deviceToken"), stored)
    let called = HTTPSAddress(endpoint.origin + endpoint.target)
    expectEqual(called?.origin, endpoint.origin)
    _ = PushServiceHosts(PushServiceHosts.standardNames)?.listing(of: endpoint)
}

/// The input is a list of changes. Each version comes back from storage as it went in, with rules that compile.
func fuzzConfig(_ bytes: [UInt8]) throws {
    let device = ParseObject(
        objectId: "row", createdAt: now, updatedAt: now, fields: ["appVersion": "1.10", "badge": 1])
    var document = ConfigDocument()
    for body in try limits.json(from: bytes, subject: "The input").array ?? [] {
        document = try ConfigChange(body.object ?? [:], limits: limits, now: now).applied(to: document)
        let stored = ConfigDocument(fullForm: mustSucceed { try JSON(parsing: JSON.object(document.fullForm).bytes) })
        expectEqual(document.differences(to: stored).map(\.name), [])
        for (name, parameter) in stored.entries {
            for rule in mustSucceed({ try parameter.rules.map { try ConfigRule($0, limits: limits, now: now) } }) {
                _ = rule.mismatch(
                    for: RuleSubject(installationId: "a", installation: device), parameter: name, now: now)
            }
        }
    }
}
