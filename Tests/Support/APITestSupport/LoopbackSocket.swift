import Glibc
import Platform

/// A blocking connection to a port on 127.0.0.1.
package final class LoopbackSocket: Sendable {
    package let descriptor = socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)

    package init(port: Int) throws {
        var timeout = timeval(tv_sec: 120, tv_usec: 0)
        setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, socklen_t(MemoryLayout<timeval>.size))
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = UInt16(port).bigEndian
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        var generic = unsafeBitCast(address, to: sockaddr.self)
        guard connect(descriptor, &generic, socklen_t(MemoryLayout<sockaddr_in>.size)) == 0 else {
            throw SystemError("Cannot connect")
        }
    }

    deinit { close(descriptor) }

    /// Returns false once the server has closed the connection.
    @discardableResult
    package func send(_ bytes: [UInt8]) -> Bool { Glibc.send(descriptor, bytes, bytes.count, Int32(MSG_NOSIGNAL)) >= 0 }

    package func receiveToEnd() -> [UInt8] {
        var received = [UInt8]()
        var buffer = [UInt8](repeating: 0, count: 65_536)
        while case let count = recv(descriptor, &buffer, buffer.count, 0), count > 0 { received += buffer[..<count] }
        return received
    }
}
