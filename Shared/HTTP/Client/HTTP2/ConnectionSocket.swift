import CCurl
import Glibc

/// Tracks the socket that curl uses for an `HTTP2Connection`, and decides whether curl may open a new one.
final class ConnectionSocket {
    /// What became of curl's attempt to open a connection.
    enum Attempt {
        case allowed, refused
    }

    private var socket: Int32?
    private var lastAttempt: Attempt?
    var mayOpen = true

    /// Runs curl, and returns what became of its attempt to open a connection, if it made one.
    ///
    /// curl writes each frame by itself. Holding them back with `TCP_CORK` until it is done nearly halves the cost of a
    /// request.
    func corked(_ body: () -> Void) -> Attempt? {
        setCork(1)
        body()
        setCork(0)
        return lastAttempt.take()
    }

    func attach(to easy: UnsafeMutableRawPointer) {
        let onOpen: curl_sockopt_callback = { owner, socket, _ in
            guard let owner: ConnectionSocket = object(at: owner) else { return CURL_SOCKOPT_ERROR }
            guard owner.mayOpen else {
                owner.lastAttempt = .refused
                return CURL_SOCKOPT_ERROR
            }
            owner.didOpen(socket)
            return CURL_SOCKOPT_OK
        }
        let onClose: curl_closesocket_callback = { owner, socket in
            if let owner: ConnectionSocket = object(at: owner), owner.socket == socket { owner.socket = nil }
            return close(socket)
        }
        curl_easy_on_socket_open(easy, onOpen, Unmanaged.passUnretained(self).toOpaque())
        curl_easy_on_socket_close(easy, onClose, Unmanaged.passUnretained(self).toOpaque())
    }

    /// The earlier socket may still be in use, and nothing would uncork it later.
    func didOpen(_ newSocket: Int32) {
        setCork(0)
        socket = newSocket
        lastAttempt = .allowed
    }

    private func setCork(_ value: Int32) {
        guard let socket else { return }
        var value = value
        setsockopt(socket, Int32(IPPROTO_TCP), TCP_CORK, &value, socklen_t(MemoryLayout<Int32>.size))
    }
}
