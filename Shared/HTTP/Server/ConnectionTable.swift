import Glibc
import Platform

/// The open connections, each with the time by which its client must have done its part.
///
/// libmicrohttpd times out only silence, so a client that sends a byte now and then could stay for ever.
final class ConnectionTable: Sendable {
    final class Connection: Sendable {
        let socket: Int32
        let peer: IPAddress
        private let deadline = Locked<ContinuousClock.Instant?>(nil)

        init(socket: Int32, peer: IPAddress) { (self.socket, self.peer) = (socket, peer) }

        /// Nil while it is the server's turn.
        func allow(seconds: Int?) { deadline.withLock { $0 = seconds.map { .now + .seconds($0) } } }

        fileprivate func isOverdue(at time: ContinuousClock.Instant) -> Bool {
            deadline.current.map { $0 < time } ?? false
        }
    }

    private let connections = Locked<[Int32: Connection]>([:])

    func add(_ connection: Connection) { connections.withLock { $0[connection.socket] = connection } }

    /// Must come before the socket is closed, or its number could be another's by the time it is cut.
    func remove(_ connection: Connection) { connections.withLock { $0[connection.socket] = nil } }

    func cutOverdue() {
        let now = ContinuousClock.now
        connections.withLock { connections in
            for (socket, connection) in connections where connection.isOverdue(at: now) {
                shutdown(socket, Int32(SHUT_RDWR))
            }
        }
    }
}
