import APITestSupport
import BelfryClient
import Foundation

/// Just enough of a WebSocket client for Belfry on loopback: whole frames of under 64 KB.
final class LoopbackWebSocket: WebSocket {
    private let socket: LoopbackSocket

    init(_ url: URL) throws {
        socket = try LoopbackSocket(port: url.port ?? 0)
        let lines = [
            "GET \(url.path) HTTP/1.1", "Host: 127.0.0.1", "Upgrade: websocket", "Connection: Upgrade",
            "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: \(Data(count: 16).base64EncodedString())", "", "",
        ]
        socket.send(Array(lines.joined(separator: "\r\n").utf8))
        var head: [UInt8] = []
        while head.suffix(4) != [13, 10, 13, 10] { head += try read(1) }
        guard head.starts(with: "HTTP/1.1 101".utf8) else { throw POSIXError(.ECONNREFUSED) }
    }

    func send(_ text: String) { sendFrame(opcode: 1, Array(text.utf8)) }

    func receive() async throws -> String {
        try await withCheckedThrowingContinuation { continuation in
            Thread.detachNewThread { continuation.resume(with: Result { try self.readMessage() }) }
        }
    }

    func close() { shutdown(socket.descriptor, Int32(SHUT_RDWR)) }

    private func readMessage() throws -> String {
        while true {
            let head = try read(2)
            let length = head[1] < 126 ? Int(head[1]) : try read(2).reduce(0) { $0 << 8 | Int($1) }
            let payload = try read(length)
            switch head[0] & 0x0F {
            case 1: return String(decoding: payload, as: UTF8.self)
            case 9: sendFrame(opcode: 10, payload)
            default: throw POSIXError(.ECONNRESET)
            }
        }
    }

    /// The mask is all zeros, which leaves the payload as it is.
    private func sendFrame(opcode: UInt8, _ payload: [UInt8]) {
        let count = payload.count
        let length: [UInt8] = count < 126 ? [0x80 | UInt8(count)] : [0xFE, UInt8(count >> 8), UInt8(count & 0xFF)]
        socket.send([0x80 | opcode] + length + [0, 0, 0, 0] + payload)
    }

    private func read(_ count: Int) throws -> [UInt8] {
        var bytes = [UInt8](repeating: 0, count: count)
        guard count == 0 || recv(socket.descriptor, &bytes, count, Int32(MSG_WAITALL)) == count else {
            throw POSIXError(.ECONNRESET)
        }
        return bytes
    }
}
