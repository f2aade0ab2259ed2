import HTTP
import ParseModel

/// What a batch may still use. A few bytes of an item can ask for a whole row, or wait for a webhook that hangs, so
/// anyone could otherwise fill the memory, or hold a connection for hours, with one request.
struct BatchBudget: Sendable {
    private let limits: Limits
    private let start = ContinuousClock.now
    private var size = 0

    init(_ limits: Limits) { self.limits = limits }

    /// The error of every further item, once it is used up.
    var refusal: ParseError? {
        if size > limits.batchReplyBytes {
            return .pastLimit("Not run: the reply's size in bytes", limits.batchReplyBytes, "batchReplyBytes")
        }
        guard .now - start > .seconds(limits.batchSeconds) else { return nil }
        return .pastLimit("Not run: the batch's time in seconds", limits.batchSeconds, "batchSeconds")
    }

    mutating func spend(on results: [Result<Response, ParseError>]) -> [Result<Response, ParseError>] {
        size += results.compactMap { try? $0.get().body.count }.reduce(0, +)
        return results
    }
}
