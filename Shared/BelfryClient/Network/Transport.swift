import Foundation

/// Carries the client's requests. Replace it to use another HTTP library, or to stage faults in a test.
///
/// It must keep no cookies and no cache, must not follow a redirect with the request's headers, and must end a call
/// when its task is cancelled.
public protocol Transport: Sendable {
    /// Returns the response, whatever its status. It throws only if there is none.
    ///
    /// - Parameter progress: Takes the share, from 0 to 1, of the request's body, or else of the response's.
    func send(_ request: TransportRequest, progress: @escaping @Sendable (Double) -> Void) async throws
        -> TransportResponse

    /// Yields the response's body as it arrives. It throws unless the status is 200.
    func stream(_ request: TransportRequest) -> AsyncThrowingStream<Data, any Error>

    /// Opens a WebSocket. A transport that has none throws a ``BelfryError`` of the kind `unsupported`.
    func openWebSocket(at url: URL) async throws -> any WebSocket
}

/// An open WebSocket, which answers pings by itself.
public protocol WebSocket: Sendable {
    /// Sends a text message.
    func send(_ text: String) async throws
    /// Waits for the next text message. It throws once the socket has closed.
    func receive() async throws -> String
    /// Closes the socket, and so ends a `receive` that is waiting. It may be called more than once.
    func close()
}

/// An HTTP request.
public struct TransportRequest: Sendable {
    /// The method, in capitals.
    public var method: String
    /// Where it goes.
    public var url: URL
    /// The headers, which can hold keys and the session token.
    public var headers: [String: String]
    /// The body, if it has one.
    public var body: Data?

    /// Makes a request.
    public init(method: String, url: URL, headers: [String: String] = [:], body: Data? = nil) {
        self.method = method
        self.url = url
        self.headers = headers
        self.body = body
    }
}

/// An HTTP response.
public struct TransportResponse: Sendable {
    /// The status code.
    public var status: Int
    /// The headers, with their names in any letter case.
    public var headers: [String: String]
    /// The whole body.
    public var body: Data

    /// Makes a response.
    public init(status: Int, headers: [String: String] = [:], body: Data = Data()) {
        self.status = status
        self.headers = headers
        self.body = body
    }
}
