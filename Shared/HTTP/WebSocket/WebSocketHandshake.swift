import Cryptography
import ParseCore

extension Response {
    /// The constant from RFC 6455 with which a server proves that it speaks the protocol.
    private static let acceptSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    private static let webSocketVersion = "13"

    private static let goingAwayFrame: [UInt8] = {
        let codec = FrameCodec(maxMessageBytes: 0)
        codec.close(.goingAway)
        return codec.takeOutput()
    }()

    /// Answers a request to become a WebSocket.
    ///
    /// - Parameter handler: Runs once the socket is open, which it may never be. The socket closes when it returns, and
    ///   its task is cancelled when the connection ends.
    package static func upgrading(
        _ request: Request, limits: WebSocketLimits, handler: @escaping @Sendable (WebSocket) async -> Void
    ) -> Response {
        guard request.header("sec-websocket-version") == webSocketVersion,
            let key = request.header("sec-websocket-key"), [UInt8](base64: key)?.count == 16
        else {
            let message = "A WebSocket needs Sec-WebSocket-Version 13, and a Sec-WebSocket-Key of 16 bytes in base64."
            var refusal = Response(ParseError(uncoded: message, status: 400))
            refusal.headers = [("Sec-WebSocket-Version", webSocketVersion)]
            return refusal
        }
        let accept = Digest.sha1(Array((key + acceptSuffix).utf8)).base64
        var response = Response(
            status: 101,
            headers: [("Upgrade", "websocket"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", accept)])
        let input = BodyPipe(isWanted: true)
        response.hasCommonHeaders = false
        response.tunnel = input
        response.lastPieceAtStop = goingAwayFrame
        response.stream = { [client = request.client] send in
            try await WebSocket(reading: input, from: client, limits: limits).run(handler, sendingTo: send)
        }
        return response
    }
}
