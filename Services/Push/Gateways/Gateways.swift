import ParseModel
import Platform
import ServiceKit
import Storage

/// The gateways that the settings give credentials for.
final class Gateways: Sendable {
    private struct Connected: Sendable {
        let settings: GatewaySettings
        let apns: APNsGateway
        let fcm: FCMGateway?

        init(_ settings: GatewaySettings) throws {
            (self.settings, apns, fcm) = (
                settings, try APNsGateway(settings.apns), try settings.fcm.map(FCMGateway.init)
            )
        }
    }

    private let push: PushSettings
    private let connected: Locked<Connected>

    init(_ push: PushSettings) throws { (self.push, connected) = (push, Locked(try Connected(push.gateways))) }

    /// With the credentials that are in use now.
    var settings: GatewaySettings { connected.current.settings }

    /// Reads the credentials' files again, so that one that was replaced is used without a restart.
    func reloadCredentials() throws {
        let settings: GatewaySettings
        do {
            settings = try push.readGateways()
        } catch {
            throw ParseError.invalidPush("\(error)")
        }
        guard settings.fingerprint != connected.current.settings.fingerprint else { return }
        let replacement = try Connected(settings)
        connected.withLock { $0 = replacement }
        Log.info("A credential's file has changed, so the gateways are connected anew.")
    }

    /// Refuses a push that could reach nobody, or that APNs would refuse for every device.
    func check(_ request: PushRequest) throws(ParseError) {
        let settings = connected.current.settings
        guard !settings.isEmpty else {
            throw .invalidPush("There are no gateway credentials. Set push.ios or push.android, or try `belfry dev`.")
        }
        for arm in request.arms {
            let message = request.variant(arm).message
            do {
                if settings.apns.isEmpty { try Self.checkSizeForFCM(message) } else { try message.checkSizeForAPNs() }
            } catch {
                throw error.asFault(of: arm)
            }
        }
    }

    private static func checkSizeForFCM(_ message: Message) throws(ParseError) {
        let builder = FCMPayload(
            message: message, pushId: ParseObject.randomId(), sendTime: .epoch, expiry: nil, now: .epoch)
        if let size = message.translations.map(builder.androidSize).max(), size > FCMPayload.largestData {
            throw .invalidPush("The data has \(size) bytes; FCM takes at most \(FCMPayload.largestData).")
        }
    }

    func hasCredentials(for recipient: Recipient) -> Bool {
        let connected = connected.current
        return recipient.pushType.isApple
            ? connected.apns.hasCredentials(for: recipient) : Self.isForFCM(recipient) && connected.fcm != nil
    }

    /// The most sends a second, for a gateway that has a quota.
    func quota(of gateway: GatewayKind) -> Double? {
        gateway == .fcm ? push.gateways.fcm.map { $0.ratePerMinute / 60 } : nil
    }

    /// Starts the sends. Each letter gets its verdict in time.
    func send(_ shipment: Shipment) async {
        let connected = connected.current
        var (forAPNs, forFCM): ([Int], [Int]) = ([], [])
        for (index, letter) in shipment.consignment.letters.enumerated() {
            if letter.recipient.pushType.isApple {
                forAPNs.append(index)
            } else if Self.isForFCM(letter.recipient), connected.fcm != nil {
                forFCM.append(index)
            } else {
                shipment.record(.rejected("NoCredentials"), forLetter: index)
            }
        }
        await connected.apns.send(forAPNs, of: shipment)
        if !forFCM.isEmpty { await connected.fcm?.send(forFCM, of: shipment) }
    }

    private static func isForFCM(_ recipient: Recipient) -> Bool {
        recipient.pushType == .android || recipient.pushType == .fcm
    }
}
