import Glibc
import Platform
import Testing

@testable import HTTP

/// The server announces the whole body, sends `sent` of it, and hangs up.
@Test(arguments: [(status: 403, sent: 0, isAnswer: false), (410, 5, false), (200, 0, true), (403, 14, true)])
func anErrorThatLostItsBodyIsNoAnswer(status: Int, sent: Int, isAnswer: Bool) async throws {
    let listener = try Listener(host: "127.0.0.1", port: 0)
    let connection = try HTTP2Connection(Endpoint(origin: "http://127.0.0.1:\(listener.port)", timeout: .seconds(120)))
    async let result = connection.send(path: "/", headers: [], body: nil)

    var socket = Socket(acceptingFrom: listener)
    var buffer = [UInt8](repeating: 0, count: 4096)
    while true {
        if case .transferred(1...) = socket?.receive(into: &buffer) { break }
        try await Task.sleep(for: .milliseconds(5))
        socket = socket ?? Socket(acceptingFrom: listener)
    }
    let reply = "HTTP/1.1 \(status) X\r\nContent-Length: 14\r\n\r\n" + #"{"reason":"A"}"#.prefix(sent)
    #expect(socket?.send(Array(reply.utf8)[...]) == .transferred(reply.utf8.count))
    socket = nil

    if case .answered = await result { #expect(isAnswer) } else { #expect(!isAnswer) }
}

@Test func aSocketIsUncorkedWhenAnotherOpensBesideIt() throws {
    let first = try Listener(host: "127.0.0.1", port: 0)
    let second = try Listener(host: "127.0.0.1", port: 0)
    func isCorked(_ listener: Listener) -> Bool {
        var value: Int32 = 0
        var size = socklen_t(MemoryLayout<Int32>.size)
        getsockopt(listener.socket, Int32(IPPROTO_TCP), TCP_CORK, &value, &size)
        return value != 0
    }
    let socket = ConnectionSocket()
    socket.didOpen(first.socket)
    _ = socket.corked {
        #expect(isCorked(first))
        socket.didOpen(second.socket)
    }
    #expect(!isCorked(first) && !isCorked(second))
}

@Test func theRequestsInFlightFollowTheRoundTripTime() {
    var estimator = InFlightEstimator()
    let start = ContinuousClock.now
    func record(_ milliseconds: Int, atSecond second: Double) -> Int {
        estimator.record(.milliseconds(milliseconds), at: start + .seconds(second))
        return estimator.target
    }
    #expect(record(20, atSecond: 0) == 800)
    #expect(record(1, atSecond: 0.5) == 800)
    #expect(record(9, atSecond: 1) == 128)
    #expect(record(50, atSecond: 2) == 2000)
    // One quick answer among slow ones does not starve the connection.
    #expect(record(1, atSecond: 2.5) == 2000)
    #expect(record(199, atSecond: 3) == 500)
}
