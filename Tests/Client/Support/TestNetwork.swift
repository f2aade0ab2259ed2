import BelfryClient
import Foundation
import Platform

/// The default transport, with a WebSocket, a record of the requests, and faults that a test can switch on.
final class TestNetwork: Transport {
    enum Condition {
        case online
        case offline
        /// Writes reach the server, and their replies do not come back. Reads work.
        case losingRepliesToWrites
        /// Everything gets this answer, as from a proxy or a captive portal.
        case answering(status: Int, body: String, headers: [String: String] = [:])
    }

    static let real = URLSessionTransport()

    let requests = Locked<[TransportRequest]>([])
    let sockets = Locked<[LoopbackWebSocket]>([])
    private let condition: Locked<Condition>

    init(_ condition: Condition = .online) { self.condition = Locked(condition) }

    func set(_ condition: Condition) { self.condition.withLock { $0 = condition } }

    /// The bodies of the queued writes that it was asked to send.
    var writes: [String] {
        requests.current.filter { $0.headers["Idempotency-Key"] != nil }
            .map { String(decoding: $0.body ?? Data(), as: UTF8.self) }
    }

    func send(_ request: TransportRequest, progress: @escaping @Sendable (Double) -> Void) async throws
        -> TransportResponse
    {
        requests.withLock { $0.append(request) }
        switch condition.current {
        case .offline:
            throw POSIXError(.ENETDOWN)
        case .answering(let status, let body, let headers):
            return TransportResponse(status: status, headers: headers, body: Data(body.utf8))
        case .losingRepliesToWrites where request.headers["Idempotency-Key"] != nil:
            _ = try await Self.real.send(request, progress: progress)
            throw POSIXError(.ECONNRESET)
        case .online, .losingRepliesToWrites:
            return try await Self.real.send(request, progress: progress)
        }
    }

    func stream(_ request: TransportRequest) -> AsyncThrowingStream<Data, any Error> { Self.real.stream(request) }

    func openWebSocket(at url: URL) async throws -> any WebSocket {
        let socket = try LoopbackWebSocket(url)
        sockets.withLock { $0.append(socket) }
        return socket
    }
}
