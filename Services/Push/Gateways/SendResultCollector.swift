import HTTP
import Platform

/// The result of the push that has this index in a `SendRequest`.
struct IndexedSendResult: Sendable {
    let index: Int
    let result: SendResult
    /// With what to ask for the receipt of an accepted push, if its gateway gives receipts.
    let ticket: String?
}

/// Gathers the results of one `SendRequest` as they arrive, from any thread, until its sender takes them.
///
/// Results come one by one and not as a return value, so that one slow answer does not keep the others from being stored.
final class SendResultCollector: Sendable {
    private struct State {
        var untaken: [IndexedSendResult] = []
        var missing: Int
    }

    private let state: Locked<State>
    private let permit: RevocableSendPermit
    private let completion: Wakeup

    /// - Parameter completion: Is signalled once every push has its result.
    init(for request: SendRequest, completion: Wakeup) {
        state = Locked(State(missing: request.indices.count))
        permit = request.permit
        self.completion = completion
    }

    var isComplete: Bool { state.withLock { $0.missing == 0 } }

    func record(_ result: SendResult, at index: Int, ticket: String? = nil) {
        // The queued pushes would probably meet the same error. They come back in a request that knows of it.
        if case .configurationError(let error) = result, error.isCertain { permit.withdraw() }
        let isLast = state.withLock { state in
            state.untaken.append(IndexedSendResult(index: index, result: result, ticket: ticket))
            state.missing -= 1
            return state.missing == 0
        }
        if isLast { completion.signal() }
    }

    func record(_ result: SendResult, forAllOf request: SendRequest) {
        for index in request.indices { record(result, at: index) }
    }

    /// The results that have arrived since the previous call, and whether they are the last.
    func take() -> (results: [IndexedSendResult], isComplete: Bool) {
        state.withLock { (exchange(&$0.untaken, with: []), $0.missing == 0) }
    }
}
