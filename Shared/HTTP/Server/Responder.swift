/// What a `Server` asks for the response to each request.
package protocol Responder: Sendable {
    /// Sent with every response, the server's own refusals included.
    var commonHeaders: [Header] { get }

    /// Asked once the headers of a request with a body are in. If true, the request is dispatched at once, for
    /// `WebClient.forward` or a `RequestBodyReader` to read its body: of any size, with `limits.requestSeconds` as the
    /// client's longest silence.
    func streamsBody(of head: Request) -> Bool

    /// Mostly called on a thread that serves many connections, so whatever takes time belongs in `.later`.
    func answer(_ request: Request) -> Answer
}

/// A response, or the work that will make it. One that is ready needs no task, which would be a fifth of the cost of
/// serving it.
package enum Answer: Sendable {
    case ready(Response)
    case later(@Sendable () async -> Response)

    var response: Response {
        get async {
            switch self {
            case .ready(let response): response
            case .later(let work): await work()
            }
        }
    }
}

extension Responder {
    package func streamsBody(of head: Request) -> Bool { false }
}
