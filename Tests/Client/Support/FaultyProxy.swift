import APITestSupport
import Foundation
import Platform

/// A TCP proxy on loopback, in front of a test's server. It reads one HTTP request from each connection, and does to it
/// what the test has chosen.
final class FaultyProxy: Sendable {
    enum Fault: Sendable {
        /// The connection is reset, and the server hears nothing.
        case cut
        /// The server gets all but the last byte, and then both connections end.
        case cutRequest
        /// The server answers, and the client's connection is reset.
        case dropReply
        /// The client gets all but the last byte of the reply.
        case cutReply
        /// The request waits for so many milliseconds, and its reply as long again.
        case delay(Int)
        /// The request waits until the test chooses another fault, and then goes on even if its client is dead.
        case holdRequest
        /// The server answers, and the reply waits until the test chooses another fault.
        case holdReply
    }

    struct Request: Sendable {
        /// The request line and the headers.
        var lines: [String]
        var body: [UInt8] = []

        /// Only the writes from the queue have one.
        var key: String? { header("Idempotency-Key") }
        var text: String { String(decoding: body, as: UTF8.self) }

        func header(_ name: String) -> String? {
            lines.first { $0.lowercased().hasPrefix(name.lowercased() + ": ") }
                .map { String($0.dropFirst(name.count + 2)) }
        }
    }

    /// A write that the server has answered, whether or not the client has heard.
    struct Exchange: Sendable {
        let request: Request
        let reply: String

        var isSuccess: Bool { reply.hasPrefix("HTTP/1.1 2") }
    }

    let url: URL
    /// The writes that have come from the client, with every repeat.
    let writes = Locked<[Request]>([])
    let answered = Locked<[Exchange]>([])
    /// Takes `Idempotency-Key` off the requests, to show that a test would notice a doubled write.
    let stripsKeys = Locked(false)
    private let listener = socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
    private let serverPort: Int
    private let rule = Locked<(number: Int, choose: @Sendable (Request) -> Fault?)>((0, { _ in nil }))

    init(to server: URL) throws {
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        var generic = unsafeBitCast(address, to: sockaddr.self)
        var length = socklen_t(MemoryLayout<sockaddr_in>.size)
        guard bind(listener, &generic, length) == 0, listen(listener, 64) == 0,
            getsockname(listener, &generic, &length) == 0, let port = server.port,
            let url = URL(
                string:
                    "http://127.0.0.1:\(unsafeBitCast(generic, to: sockaddr_in.self).sin_port.bigEndian)\(server.path)"
            )
        else { throw SystemError("Cannot listen") }
        self.url = url
        serverPort = port
        Thread.detachNewThread { self.acceptConnections() }
    }

    deinit { close(listener) }

    func stop() {
        set(.cut)
        shutdown(listener, Int32(SHUT_RDWR))
    }

    /// Chooses the fault for every request. Nil lets them pass.
    func set(_ fault: Fault?) { choose { _ in fault } }

    /// Chooses the fault for writes, and lets reads pass.
    func setForWrites(_ fault: Fault) { choose { $0.key == nil ? nil : fault } }

    func choose(_ fault: @escaping @Sendable (Request) -> Fault?) { rule.withLock { $0 = ($0.number + 1, fault) } }

    private func acceptConnections() {
        while case let client = accept(listener, nil, nil), client >= 0 || errno != EINVAL {
            guard client >= 0 else { continue }
            _ = fcntl(client, F_SETFD, FD_CLOEXEC)
            Thread.detachNewThread {
                if !self.relay(client) {
                    // Unlike a close, this resets the connection, also if a child process has inherited it.
                    var unspecified = sockaddr()
                    _ = connect(client, &unspecified, socklen_t(MemoryLayout<sockaddr>.size))
                } else {
                    shutdown(client, Int32(SHUT_RDWR))
                }
                close(client)
            }
        }
    }

    /// Returns whether the client has been sent a reply.
    private func relay(_ client: Int32) -> Bool {
        guard let request = Self.readRequest(from: client) else { return false }
        let (ruleNumber, choose) = rule.current
        let fault = choose(request)
        if request.key != nil { writes.withLock { $0.append(request) } }
        switch fault {
        case .cut: return false
        case .delay(let milliseconds): usleep(UInt32(milliseconds) * 1000)
        case .holdRequest: waitForRule(after: ruleNumber)
        default: break
        }
        guard let server = try? LoopbackSocket(port: serverPort) else { return false }
        let bytes = forwarded(request)
        if case .cutRequest = fault {
            server.send(bytes.dropLast())
            return false
        }
        server.send(bytes)
        var reply = server.receiveToEnd()
        if request.key != nil {
            answered.withLock { $0.append(Exchange(request: request, reply: String(decoding: reply, as: UTF8.self))) }
        }
        switch fault {
        case .dropReply: return false
        case .cutReply: reply = reply.dropLast()
        case .delay(let milliseconds): usleep(UInt32(milliseconds) * 1000)
        case .holdReply: waitForRule(after: ruleNumber)
        default: break
        }
        return send(client, reply, reply.count, Int32(MSG_NOSIGNAL)) >= 0
    }

    private func waitForRule(after number: Int) {
        while rule.current.number == number { usleep(5000) }
    }

    private func forwarded(_ request: Request) -> [UInt8] {
        let dropped = ["connection:"] + (stripsKeys.current ? ["idempotency-key:", "x-parse-request-id:"] : [])
        let kept = request.lines.filter { !dropped.contains(where: $0.lowercased().hasPrefix) }
        return Array((kept + ["Connection: close", "", ""]).joined(separator: "\r\n").utf8) + request.body
    }

    private static func readRequest(from client: Int32) -> Request? {
        var received = Data()
        var buffer = [UInt8](repeating: 0, count: 65_536)
        while case let count = recv(client, &buffer, buffer.count, 0), count > 0 {
            received.append(buffer, count: count)
            guard let gap = received.range(of: Data("\r\n\r\n".utf8)) else { continue }
            let head = String(decoding: received[..<gap.lowerBound], as: UTF8.self)
            let request = Request(lines: head.components(separatedBy: "\r\n"), body: Array(received[gap.upperBound...]))
            if request.body.count >= request.header("Content-Length").flatMap({ Int($0) }) ?? 0 { return request }
        }
        return nil
    }
}
