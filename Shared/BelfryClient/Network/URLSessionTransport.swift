import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// The default transport. It has WebSockets on Apple's systems only.
public final class URLSessionTransport: Transport {
    private let session: URLSession
    private let delegate = SessionDelegate()

    /// - Parameter timeout: How many seconds a request may go without any traffic.
    public init(timeout: TimeInterval = 60) {
        let configuration = URLSessionConfiguration.ephemeral
        configuration.urlCache = nil
        configuration.httpCookieStorage = nil
        configuration.httpShouldSetCookies = false
        configuration.urlCredentialStorage = nil
        configuration.timeoutIntervalForRequest = timeout
        session = URLSession(configuration: configuration, delegate: delegate, delegateQueue: nil)
    }

    deinit { session.finishTasksAndInvalidate() }

    /// Sends a request, and returns the whole response.
    public func send(_ request: TransportRequest, progress: @escaping @Sendable (Double) -> Void) async throws
        -> TransportResponse
    {
        var body = Data()
        for try await event in events(of: request) {
            switch event {
            case .sent(let share):
                progress(share)
            case .received(let data, let response):
                body += data
                guard request.body == nil, let length = response?.expectedContentLength, length > 0 else { continue }
                progress(min(Double(body.count) / Double(length), 1))
            case .finished(let response):
                let headers = response.allHeaderFields.map { ("\($0.key.base)", "\($0.value)") }
                return TransportResponse(status: response.statusCode, headers: Dictionary(headers) { $1 }, body: body)
            }
        }
        try Task.checkCancellation()
        throw URLError(.badServerResponse)
    }

    /// Sends a request, and yields the response's body as it arrives.
    public func stream(_ request: TransportRequest) -> AsyncThrowingStream<Data, any Error> {
        .running { continuation in
            for try await case .received(let data, let response) in self.events(of: request) {
                guard response?.statusCode == 200 else { throw URLError(.badServerResponse) }
                continuation.yield(data)
            }
        }
    }

    /// Opens a WebSocket. On Linux it throws `unsupported`, since the system's libcurl may have been built without them.
    public func openWebSocket(at url: URL) async throws -> any WebSocket {
        #if canImport(FoundationNetworking)
            throw BelfryError(
                .unsupported, "URLSessionTransport has no WebSocket on this system. Set a transport that has one.")
        #else
            let task = session.webSocketTask(with: url)
            // An event has a row before and after a write, each of which can take a megabyte.
            task.maximumMessageSize = 8 << 20
            task.resume()
            return SessionWebSocket(task: task)
        #endif
    }

    private func events(of request: TransportRequest) -> AsyncThrowingStream<SessionDelegate.Event, any Error> {
        var urlRequest = URLRequest(url: request.url, timeoutInterval: session.configuration.timeoutIntervalForRequest)
        urlRequest.httpMethod = request.method
        urlRequest.allHTTPHeaderFields = request.headers
        urlRequest.httpBody = request.body
        let task = session.dataTask(with: urlRequest)
        return AsyncThrowingStream { continuation in
            delegate.listeners.withLock { $0[task.taskIdentifier] = continuation }
            continuation.onTermination = { reason in
                if case .cancelled = reason { task.cancel() }
            }
            task.resume()
        }
    }
}

/// Passes each task's callbacks on to the stream that waits for them.
private final class SessionDelegate: NSObject, URLSessionDataDelegate, Sendable {
    enum Event: Sendable {
        case sent(share: Double)
        case received(Data, HTTPURLResponse?)
        case finished(HTTPURLResponse)
    }

    let listeners = Locked<[Int: AsyncThrowingStream<Event, any Error>.Continuation]>([:])

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        listeners.current[dataTask.taskIdentifier]?.yield(.received(data, dataTask.response as? HTTPURLResponse))
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask, didSendBodyData bytesSent: Int64, totalBytesSent: Int64,
        totalBytesExpectedToSend: Int64
    ) {
        guard totalBytesExpectedToSend > 0 else { return }
        let share = min(Double(totalBytesSent) / Double(totalBytesExpectedToSend), 1)
        listeners.current[task.taskIdentifier]?.yield(.sent(share: share))
    }

    /// Only a download, which has no headers of ours, may be redirected.
    func urlSession(
        _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
        newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        let isDownload = task.originalRequest?.value(forHTTPHeaderField: "X-Parse-Application-Id") == nil
        completionHandler(isDownload && task is URLSessionDataTask ? request : nil)
    }

    func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
        let listener = listeners.withLock { $0.removeValue(forKey: task.taskIdentifier) }
        if error == nil, let response = task.response as? HTTPURLResponse { listener?.yield(.finished(response)) }
        listener?.finish(throwing: error)
    }
}

#if !canImport(FoundationNetworking)
    private struct SessionWebSocket: WebSocket {
        let task: URLSessionWebSocketTask

        func send(_ text: String) async throws { try await task.send(.string(text)) }

        func receive() async throws -> String {
            guard case .string(let text) = try await task.receive() else { throw URLError(.badServerResponse) }
            return text
        }

        func close() { task.cancel(with: .normalClosure, reason: nil) }
    }
#endif
