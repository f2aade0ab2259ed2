import ParseCore

/// An HTTP response, with a body that is either whole or streamed.
package struct Response: Sendable {
    /// Sends a piece of a body. It waits while the client is behind, and throws once the client has gone.
    package typealias Send = @Sendable ([UInt8]) async throws -> Void

    package var status: Int
    package var headers: [Header]
    package var body: [UInt8]
    package var contentType = "application/json; charset=utf-8"
    /// Makes the body as it is sent. If it throws, the connection is reset, so that the client sees that it is cut short.
    package var stream: (@Sendable (Send) async throws -> Void)?
    /// Whether it gets the responder's `commonHeaders`.
    package var hasCommonHeaders = true
    /// Whether it comes from another server. If so, it gets none of our headers.
    var isRelayed = false
    /// After a `101 Switching Protocols`, this receives all that the client sends.
    var tunnel: BodyPipe?
    /// The last piece of an endless stream, if it ends because the server is stopping.
    var lastPieceAtStop: [UInt8] = []

    package init(status: Int, headers: [Header] = [], body: [UInt8] = []) {
        self.status = status
        self.headers = headers
        self.body = body
    }

    package init(_ json: JSON, status: Int = 200, headers: [Header] = []) {
        self.init(status: status, headers: headers, body: json.bytes)
    }

    package init(_ error: ParseError) { self.init(error.json, status: error.status) }

    /// Whether its stream has no natural end. A server that is stopping ends such a stream, and waits for any other.
    var isEndless: Bool { contentType == "text/event-stream" || tunnel != nil }

    /// Whether it has a stream whose length the client is not told.
    var isOpenEnded: Bool { stream != nil && headers.values(of: "content-length").isEmpty }
}
