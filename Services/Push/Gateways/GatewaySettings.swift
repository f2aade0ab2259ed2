import ParseCore
import Runtime
import Storage

/// The configurations of all gateways, and the one place that decides which gateway serves a device.
struct GatewaySettings: Sendable {
    /// Reads one gateway's part of the settings.
    typealias ConfigurationReader =
        @Sendable (SettingSources, inout CredentialReader) throws -> any GatewayConfiguration

    /// How devices of one device type and push type are reached.
    private struct Route {
        let gateway: GatewayKind
        /// The gateway's position in `configurations`.
        let gatewayIndex: Int
        let format: PayloadFormat
    }

    /// Every gateway that Belfry has. Queues, metrics and the checks of `belfry doctor` follow from this list.
    static let builtInGateways: [ConfigurationReader] = [
        APNsConfiguration.init,
        FCMConfiguration.init,
        WebPushConfiguration.init,
        ExpoConfiguration.init,
    ]

    private static let deviceTypeCount = DeviceType.allCases.count

    let configurations: [any GatewayConfiguration]
    /// Changes when any of the credentials' files does.
    let fingerprint: [UInt8]
    /// The keys in the credentials that Belfry has no use for.
    let unusedKeys: [String]
    /// Worked out in advance for every pair of types, because it is looked up for every device. It is nil where
    /// no gateway has credentials.
    private let routes: [Route?]
    /// By the raw value of a push type.
    private let defaultGateways: [GatewayKind]

    /// - Parameter timeout: For requests to a provider, unless a credential sets its own.
    init(_ sources: SettingSources, gateways: [ConfigurationReader], timeout: Duration) throws {
        var reader = CredentialReader(timeout: timeout)
        let configurations = try gateways.map { try $0(sources, &reader) }
        self.configurations = configurations
        fingerprint = reader.fingerprint
        unusedKeys = reader.unusedKeys
        routes = DeviceType.allCases.flatMap { deviceType in
            DeviceType.allCases.map { Self.chooseRoute(for: deviceType, pushType: $0, among: configurations) }
        }
        // A type that has no gateway waits in the last one's queue, and fails there with a reason that reports show.
        defaultGateways = DeviceType.allCases.map { type in
            (configurations.first { $0.isDefault(for: type) } ?? configurations.last)?.kind ?? .fcm
        }
    }

    /// Whether no gateway has any credentials.
    var isEmpty: Bool { routes.allSatisfy { $0 == nil } }

    var servesOnlyBrowsers: Bool { routes.allSatisfy { $0 == nil || $0?.gateway == .web } }

    var kinds: [GatewayKind] { configurations.map(\.kind) }

    func configuration(of kind: GatewayKind) -> (any GatewayConfiguration)? { configurations.first { $0.kind == kind } }

    /// The position in `configurations` of the gateway that serves the device, or nil if none has credentials for it.
    func gatewayIndex(for recipient: Recipient) -> Int? {
        route(for: recipient.deviceType, pushType: recipient.pushType)?.gatewayIndex
    }

    /// Nil if no gateway has credentials for such a device.
    func format(for deviceType: DeviceType, pushType: DeviceType) -> PayloadFormat? {
        route(for: deviceType, pushType: pushType)?.format
    }

    func format(for recipient: Recipient) -> PayloadFormat? {
        format(for: recipient.deviceType, pushType: recipient.pushType)
    }

    /// The gateway that devices of this push type normally use, whatever credentials are set.
    func defaultGateway(for pushType: DeviceType) -> GatewayKind { defaultGateways[pushType.rawValue] }

    /// The gateway in whose queue a device waits, and against whose quota it counts.
    ///
    /// That is its default gateway, unless the settings send its whole platform through another, as they can send Apple
    /// devices through FCM.
    func queue(for member: AudienceMember) -> GatewayKind {
        let type = member.record.deviceType
        guard member.gateway == defaultGateway(for: type) else { return member.gateway }
        return route(for: type, pushType: type)?.gateway ?? member.gateway
    }

    private func route(for deviceType: DeviceType, pushType: DeviceType) -> Route? {
        routes[deviceType.rawValue * Self.deviceTypeCount + pushType.rawValue]
    }

    /// The first gateway in the list that serves such a device gets it.
    private static func chooseRoute(
        for deviceType: DeviceType, pushType: DeviceType, among configurations: [any GatewayConfiguration]
    ) -> Route? {
        for (index, configuration) in configurations.enumerated() {
            guard let format = configuration.format(for: deviceType, pushType: pushType) else { continue }
            return Route(gateway: configuration.kind, gatewayIndex: index, format: format)
        }
        return nil
    }
}

extension SettingSources {
    /// The setting `push.<type>`, unless it is missing or an empty list.
    func pushEntry(for type: DeviceType) -> Setting? {
        self["push.\(type.name)"].flatMap { $0.json == [] ? nil : $0 }
    }
}
