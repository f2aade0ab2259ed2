import HTTP
import ParseCore
import Platform

/// The connections to Expo, and what it has refused.
final class ExpoClient: Sendable {
    let credential: ExpoCredential
    let clock: WallClock
    let headers: HeaderList
    let connections: HTTP2ConnectionPool
    let receiptConnection: HTTP2Connection
    let refusals = ExpoRefusals()

    init(_ credential: ExpoCredential, clock: WallClock) throws {
        self.credential = credential
        self.clock = clock
        headers = HeaderList(credential.headers)
        connections = try HTTP2ConnectionPool(credential.endpoint, size: 2)
        receiptConnection = try HTTP2Connection(credential.endpoint)
    }
}
