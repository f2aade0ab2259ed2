import ParseModel
import Platform

/// Collects one request as it arrives, and notes the first reason to refuse it.
struct IncomingRequest {
    /// Bodies up to this size are too small to be worth accounting for.
    static let smallBody = 16 << 10

    private(set) var request: Request
    private(set) var refusal: ParseError?
    /// What this request has taken from the bytes that all bodies together may use.
    private(set) var reservedBytes = 0
    private let limits: Limits

    init(_ request: Request, limits: Limits) {
        (self.request, self.limits) = (request, limits)
        let lengths = request.headers.filter { $0.name == "content-length" || $0.name == "transfer-encoding" }
        if lengths.count > 1 {  // A proxy in front might end the body elsewhere than we do.
            refusal = ParseError(uncoded: "The request states its length more than once.", status: 400)
        } else if let coding = request.header("transfer-encoding"), coding.lowercased() != "chunked" {
            refusal = ParseError(uncoded: "The transfer encoding \(coding.quoted) is not supported.", status: 400)
        } else if request.target.count > limits.urlBytes {
            refusal = .pastLimit("The URL's size in bytes", limits.urlBytes, "urlBytes")
        } else if declaredLength > limits.bodyBytes {
            refusal = bodyTooLarge
        }
    }

    /// A client that is still sending when the connection closes may never see the refusal, so a body that is
    /// only somewhat too large is read, and dropped, first.
    var isRefusedUnread: Bool {
        guard let refusal else { return false }
        return refusal.status != 413 || declaredLength / 8 > limits.bodyBytes || request.header("expect") != nil
    }

    mutating func append(_ bytes: UnsafeRawBufferPointer, reservingFrom budget: Locked<Int>) {
        guard refusal == nil else { return }
        let size = request.body.count + bytes.count
        if size > limits.bodyBytes {
            refusal = bodyTooLarge
        } else if size > Self.smallBody, !reserve(bytes.count, from: budget) {
            refusal = ParseError(.tryLater, "Too many large requests are under way. Try again shortly.")
        }
        if refusal == nil { request.body += bytes } else { request.body = [] }
    }

    private mutating func reserve(_ count: Int, from budget: Locked<Int>) -> Bool {
        budget.withLock { free in
            guard free >= count else { return false }
            free -= count
            reservedBytes += count
            return true
        }
    }

    private var declaredLength: Int { request.header("content-length").map { Int($0) ?? .max } ?? 0 }

    private var bodyTooLarge: ParseError {
        .pastLimit("The body's size in bytes", limits.bodyBytes, "bodyBytes", status: 413)
    }
}
