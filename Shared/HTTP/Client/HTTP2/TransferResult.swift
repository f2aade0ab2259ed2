/// How an `OutboundRequest` ended.
package enum TransferResult: Sendable {
    /// `retryAfter` is that header, which curl reads in both its forms.
    case answered(Response, retryAfter: Duration?)
    case failed(TransferFailure, cause: String)
    /// Its permit ended while it was queued.
    case withdrawn
}

/// Why there was no answer. Only after `.rejectedTLS` and `.congested` is it certain that the request did not arrive.
package enum TransferFailure: Sendable {
    /// The connection ended or stalled while the server was otherwise answering.
    case interrupted
    /// Nothing gets through.
    case unreachable
    /// This one request was reset or ignored on a connection that works.
    case streamLost
    /// One side does not accept the other's certificate.
    case rejectedTLS
    /// It was never sent, because the server is too slow with the requests before it.
    case congested
}
