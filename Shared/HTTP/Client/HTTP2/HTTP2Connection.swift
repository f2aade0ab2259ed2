import Platform

/// One connection to a server, with a thread of its own that sends the queued requests over it, many at a time.
/// The connection opens with the first request. For a server without HTTP/2, see `Endpoint.maxHTTP1Connections`.
package final class HTTP2Connection: Sendable {
    /// What the connection's thread shares with its callers.
    struct SharedState {
        var waiting = Queue<OutboundRequest>()
        var runningCount = 0
        var wantsNewConnection = false
        var isClosed = false
        /// Lets a caller wake the thread. It is nil while the thread is not running.
        var multi: MultiHandle?
    }

    private let shared = Locked(SharedState())

    package init(_ endpoint: Endpoint) throws(SystemError) {
        try BlockingThread { [shared] in HTTP2EventLoop(endpoint: endpoint, shared: shared).run() }
    }

    /// The thread finishes what was sent, and then ends.
    deinit { post { $0.isClosed = true } }

    /// How many requests are waiting or under way.
    package var load: Int { shared.withLock { $0.waiting.count + $0.runningCount } }

    package func send(_ requests: [OutboundRequest]) { post { $0.waiting.append(contentsOf: requests) } }

    package func send(path: String, headers: [Header], body: [UInt8]?) async -> TransferResult {
        await withCheckedContinuation { caller in
            let group = RequestGroup(pathPrefix: path, headers: HeaderList(headers)) { result, _ in
                caller.resume(returning: result)
            }
            send([OutboundRequest(in: group, index: 0, body: body)])
        }
    }

    /// Lets the requests under way finish, and sends the next ones over a new connection.
    package func reconnect() { post { $0.wantsNewConnection = true } }

    private func post(_ change: (inout SharedState) -> Void) {
        shared.withLock { shared in
            change(&shared)
            shared.multi?.wake()
        }
    }
}
