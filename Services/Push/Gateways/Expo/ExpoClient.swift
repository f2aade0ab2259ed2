import HTTP
import ParseCore
import Platform

/// The connections to Expo, and whether it has been taking pushes.
final class ExpoClient: Sendable {
    /// An acceptance this recent shows that the access token is good.
    private static let acceptanceLifetime = Duration.seconds(300)

    let credential: ExpoCredential
    let clock: WallClock
    let headers: HeaderList
    let connections: HTTP2ConnectionPool
    let receiptConnection: HTTP2Connection
    private let acceptedAt = Locked(Timestamp.epoch)

    init(_ credential: ExpoCredential, clock: WallClock) throws {
        self.credential = credential
        self.clock = clock
        headers = HeaderList(credential.headers)
        connections = try HTTP2ConnectionPool(credential.endpoint, size: 2)
        receiptConnection = try HTTP2Connection(credential.endpoint)
    }

    func noteAccepted(at time: Timestamp) { acceptedAt.withLock { $0 = time } }

    func hasAcceptedLately(at time: Timestamp) -> Bool { time - acceptedAt.current < Self.acceptanceLifetime }
}
