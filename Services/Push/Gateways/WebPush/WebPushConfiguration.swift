import ParseCore
import Runtime
import Storage

/// Web Push, as `push.web` sets it up.
struct WebPushConfiguration: GatewayConfiguration {
    let kind = GatewayKind.web
    let firstRetryDelay = Duration.seconds(2)
    let credential: WebPushCredential?

    init(_ sources: SettingSources, reader: inout CredentialReader) throws {
        credential = try sources.pushEntry(for: .web).map { try WebPushCredential($0, reader: &reader) }
    }

    func isDefault(for pushType: DeviceType) -> Bool { pushType == .web }

    func format(for deviceType: DeviceType, pushType: DeviceType) -> PayloadFormat? {
        pushType == .web && credential != nil ? .web : nil
    }

    func credentialFindings(at now: Timestamp) -> [Finding] {
        guard let credential else { return [] }
        guard let subject = credential.subject, !subject.containsBytes(of: "localhost") else {
            let advice =
                "Set it to your mailto: or https: address, or remove \(credential.name) if you have no web site."
            let text = "\(credential.name): Safari gets no pushes without a public address in vapidDetails.subject."
            return [Finding(.warning, "\(text) \(advice)")]
        }
        let hosts = credential.hosts.names.joined(separator: ", ")
        return [Finding(.ok, "\(credential.name): a key pair for \(subject), which sends to \(hosts).")]
    }

    /// A push service checks the keys only together with a subscription, so no request could reach no device.
    func connectionFindings(clock: WallClock) async throws -> [Finding] { [] }

    func makeGateway(clock: WallClock) throws -> any PushGateway { WebPushGateway(credential, clock: clock) }
}

extension GatewaySettings {
    var webCredential: WebPushCredential? { (configuration(of: .web) as? WebPushConfiguration)?.credential }

    var webOptions: WebPushOptions { webCredential?.options ?? WebPushOptions() }
}
