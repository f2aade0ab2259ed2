import ParseCore
import Platform
import Runtime
import Storage

/// The running gateways. It passes each push to the one that serves its device, and replaces them when a credential's
/// file changes.
final class Gateways: Sendable {
    /// The gateways that were made from one reading of the settings, in the order of its configurations.
    private final class Generation: Sendable {
        let settings: GatewaySettings
        let gateways: [any PushGateway]

        init(_ settings: GatewaySettings, clock: WallClock) throws {
            self.settings = settings
            gateways = try settings.configurations.map { try $0.makeGateway(clock: clock) }
        }

        func gateway(for recipient: Recipient) -> (any PushGateway)? {
            settings.gatewayIndex(for: recipient).map { gateways[$0] }
        }
    }

    private let pushSettings: PushSettings
    private let clock: WallClock
    private let generation: Locked<Generation>

    init(_ pushSettings: PushSettings, clock: WallClock) throws {
        self.pushSettings = pushSettings
        self.clock = clock
        generation = Locked(try Generation(pushSettings.gateways, clock: clock))
    }

    /// The settings with the credentials that are in use now.
    var settings: GatewaySettings { generation.current.settings }

    /// Reads the credentials' files again, so that one that was replaced is used without a restart.
    func reloadCredentials() throws {
        let reloaded: GatewaySettings
        do {
            reloaded = try pushSettings.readGateways()
        } catch {
            throw ParseError.invalidPush("\(error)")
        }
        for gateway in generation.current.gateways { gateway.forgetCredentialErrors() }
        guard reloaded.fingerprint != settings.fingerprint else { return }
        let replacement = try Generation(reloaded, clock: clock)
        generation.withLock { $0 = replacement }
        Log.info("A credential's file has changed, so the gateways are connected anew.")
    }

    func hasCredentials(for recipient: Recipient) -> Bool {
        generation.current.gateway(for: recipient)?.hasCredentials(for: recipient) ?? false
    }

    /// The apps in which the message could arrive on this device. There are none if no credential covers it.
    func destinations(of recipient: Recipient, receiving message: Message) -> [PushDestination] {
        let generation = generation.current
        guard let index = generation.settings.gatewayIndex(for: recipient) else { return [] }
        let gateway = generation.gateways[index]
        guard gateway.hasCredentials(for: recipient) else { return [] }
        let kind = generation.settings.configurations[index].kind
        return gateway.apps(of: recipient, receiving: message).map { PushDestination(gateway: kind, app: $0) }
    }

    /// The most sends a second, for a gateway that has a quota.
    func quota(of kind: GatewayKind) -> Double? { pushSettings.gateways.configuration(of: kind)?.maxSendsPerSecond }

    /// Nil if this process was started without that gateway.
    func gateway(of kind: GatewayKind) -> (any PushGateway)? {
        let generation = generation.current
        return generation.settings.kinds.firstIndex(of: kind).map { generation.gateways[$0] }
    }

    /// Starts sending. Every push gets a result, though perhaps only after this has returned.
    ///
    /// Each push is routed anew, since the device or the settings may have changed while it was queued.
    func send(_ request: SendRequest, results: SendResultCollector) async {
        let generation = generation.current
        let settings = generation.settings
        for (index, part) in request.grouped(by: { settings.gatewayIndex(for: $0.recipient) }) {
            if let index {
                await generation.gateways[index].send(part, results: results)
            } else {
                results.record(.rejected("NoCredentials"), forAllOf: part)
            }
        }
    }
}
