import ParseAPI
import ParseCore

/// What an `error` message tells a client. The protocol has three codes of its own, and otherwise uses REST's.
struct LiveQueryError: Error {
    let code: Int
    let message: String
    /// Whether a new socket might help. The JavaScript SDK opens one whenever this is set, and subscribes again, so it
    /// would never stop if a refusal that lasts had it.
    var suggestsReconnecting = false

    static let notConnected = LiveQueryError(code: 2, message: "Send connect first.", suggestsReconnecting: true)
    static let unknownSubscription = LiveQueryError(
        code: 2, message: "There is no subscription with this requestId.", suggestsReconnecting: true)
    static let unauthorized = LiveQueryError(code: 4, message: "The applicationId or a key is wrong or missing.")

    static func malformed(_ message: String) -> LiveQueryError { LiveQueryError(code: 1, message: message) }

    func json(requestId: Int?) -> JSON {
        [
            "op": "error", "code": JSON(code), "error": .string(message), "reconnect": .bool(suggestsReconnecting),
            "requestId": requestId.map { JSON($0) } ?? .null,
        ]
    }
}

extension LiveQueryError {
    init(presenting error: any Error) {
        if let error = error as? LiveQueryError {
            self = error
            return
        }
        let presented = ParseError(presenting: error)
        let code = presented.code ?? .internalError
        self.init(
            code: code.rawValue, message: presented.message,
            suggestsReconnecting: code == .tryLater || code == .internalError)
    }
}
