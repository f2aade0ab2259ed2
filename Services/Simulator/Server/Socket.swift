import Glibc
import Platform

/// A non-blocking socket, closed when the last reference goes.
final class Socket {
    private static let streamType = Int32(SOCK_STREAM.rawValue)
    private static let addressSize = socklen_t(MemoryLayout<sockaddr_in>.size)

    let descriptor: Int32

    private init(taking descriptor: Int32) {
        self.descriptor = descriptor
        _ = fcntl(descriptor, F_SETFL, O_NONBLOCK)
        _ = fcntl(descriptor, F_SETFD, FD_CLOEXEC)
    }

    deinit { close(descriptor) }

    static func listening(onLoopbackPort port: Int) throws(SystemError) -> Socket {
        let action = "The simulator cannot listen on 127.0.0.1:\(port)"
        guard let port = UInt16(exactly: port) else { throw SystemError(action, code: EINVAL) }
        let descriptor = socket(AF_INET, streamType, 0)
        guard descriptor >= 0 else { throw SystemError(action) }
        let listener = Socket(taking: descriptor)
        listener.enable(SO_REUSEADDR, level: SOL_SOCKET)
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = port.bigEndian
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        guard withGenericAddress(&address, { bind(descriptor, $0, addressSize) }) == 0,
            listen(descriptor, SOMAXCONN) == 0
        else { throw SystemError(action) }
        return listener
    }

    /// Two connected ends. Closing one wakes a `poll` on the other.
    static func pair() throws(SystemError) -> (Socket, Socket) {
        var ends: [Int32] = [-1, -1]
        guard socketpair(AF_UNIX, streamType, 0, &ends) == 0 else { throw SystemError("Cannot make a socket pair") }
        return (Socket(taking: ends[0]), Socket(taking: ends[1]))
    }

    var port: Int {
        get throws(SystemError) {
            var (address, size) = (sockaddr_in(), Self.addressSize)
            guard Self.withGenericAddress(&address, { getsockname(descriptor, $0, &size) }) == 0 else {
                throw SystemError("Cannot tell the simulator's port")
            }
            return Int(UInt16(bigEndian: address.sin_port))
        }
    }

    func accept() -> Socket? {
        let accepted = Glibc.accept(descriptor, nil, nil)
        guard accepted >= 0 else { return nil }
        let socket = Socket(taking: accepted)
        socket.enable(TCP_NODELAY, level: Int32(IPPROTO_TCP))
        return socket
    }

    func watch(_ event: Int32) -> pollfd { pollfd(fd: descriptor, events: Int16(event), revents: 0) }

    private func enable(_ option: Int32, level: Int32) {
        var isOn: Int32 = 1
        setsockopt(descriptor, level, option, &isOn, socklen_t(MemoryLayout<Int32>.size))
    }

    private static func withGenericAddress(
        _ address: inout sockaddr_in, _ call: (UnsafeMutablePointer<sockaddr>) -> Int32
    ) -> Int32 {
        withUnsafeMutablePointer(to: &address) { $0.withMemoryRebound(to: sockaddr.self, capacity: 1, call) }
    }
}
