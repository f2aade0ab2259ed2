import BelfryClient
import Foundation

/// The usual transport with a switch, which stands in for a tunnel. A real app needs none of this.
actor Network: Transport {
    private struct Offline: Error, CustomStringConvertible {
        let description = "You are offline."
    }

    private let transport = URLSessionTransport(timeout: 10)
    private var isOnline: Bool

    init(isOnline: Bool) { self.isOnline = isOnline }

    func setOnline(_ isOnline: Bool) { self.isOnline = isOnline }

    func send(_ request: TransportRequest, progress: @escaping @Sendable (Double) -> Void) async throws
        -> TransportResponse
    {
        guard isOnline else { throw Offline() }
        return try await transport.send(request, progress: progress)
    }

    // The app follows neither the config nor a live query, so these two need no switch.
    nonisolated func stream(_ request: TransportRequest) -> AsyncThrowingStream<Data, any Error> {
        transport.stream(request)
    }

    func openWebSocket(at url: URL) async throws -> any WebSocket { try await transport.openWebSocket(at: url) }
}
