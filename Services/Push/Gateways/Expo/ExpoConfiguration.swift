import HTTP
import ParseCore
import Runtime
import Storage

/// Expo's push service, as `push.expo` sets it up. An empty object will do, since its access token is optional.
struct ExpoConfiguration: GatewayConfiguration {
    let kind = GatewayKind.expo
    let firstRetryDelay = Duration.seconds(2)
    let credential: ExpoCredential?

    init(_ sources: SettingSources, reader: inout CredentialReader) throws {
        credential = try sources.pushEntry(for: .expo).map { try ExpoCredential($0, reader: &reader) }
    }

    var maxSendsPerSecond: Double? { credential?.ratePerSecond }

    func isDefault(for pushType: DeviceType) -> Bool { pushType == .expo }

    func format(for deviceType: DeviceType, pushType: DeviceType) -> PayloadFormat? {
        pushType == .expo && credential != nil ? .expo : nil
    }

    func credentialFindings(at now: Timestamp) -> [Finding] {
        guard let credential else { return [] }
        return [Finding(.ok, "\(credential.name): \(credential.hasAccessToken ? "with" : "without") an access token.")]
    }

    /// Asks for the receipt of a ticket that does not exist.
    func connectionFindings(clock: WallClock) async throws -> [Finding] {
        guard let credential else { return [] }
        let connection = try HTTP2Connection(credential.endpoint)
        let receipts = await credential.receipts(of: ["00000000-0000-4000-8000-000000000000"], over: connection)
        var result = SendResult.accepted
        if case .failure(let error) = receipts { result = error }
        return [Finding(probeResult: result, credential: credential.name, endpoint: credential.endpoint)]
    }

    func makeGateway(clock: WallClock) throws -> any PushGateway { try ExpoGateway(credential, clock: clock) }
}

extension GatewaySettings {
    /// How long after a send Expo is asked for its receipt, and again if it has none yet.
    var receiptDelay: Duration {
        (configuration(of: .expo) as? ExpoConfiguration)?.credential?.receiptDelay ?? ExpoCredential.defaultReceiptDelay
    }
}
