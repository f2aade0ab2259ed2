import HTTP
import ParseCore

/// What came of one send, in terms that fit every gateway. Each string is the reason that reports show.
enum SendResult: Error, Equatable, Sendable {
    /// The provider has taken the push, which does not yet mean that the device has it.
    case accepted
    /// The provider says for certain that the token has been of no use since that time.
    case tokenDead(String, since: Timestamp)
    /// This device cannot get this push, but its token may be good.
    case rejected(String)
    /// This credential cannot reach the device, but there is another to try.
    case tryNextCredential(String)
    /// A temporary error that concerns only this device. It uses up one of the device's attempts.
    case retryable(String, retryAfter: Duration? = nil)
    /// This device has been sent too much, or its own push service is down. It alone waits, and that uses up no attempt.
    case throttled(String, retryAfter: Duration? = nil)
    /// The push was never sent, because its push service has enough to do. It waits its turn, which is no failure.
    case postponed
    /// The provider is down.
    case unavailable(String, detail: String? = nil, retryAfter: Duration? = nil)
    /// The provider's quota is used up, so every send through this gateway must wait.
    case overQuota(String, wait: Duration)
    /// A connection or an access token has been replaced, so the push can be sent again at once.
    case interrupted(String)
    case configurationError(ConfigurationError)
    /// The push was never sent, because its `RevocableSendPermit` ended first.
    case withdrawn

    static let postponedReason = "PushServiceBusy"

    /// The result of a send that got no response.
    ///
    /// - Parameter credential: The name of the credential's setting.
    init(_ failure: TransferFailure, cause: String, credential: String) {
        switch failure {
        case .interrupted: self = .interrupted("ConnectionLost")
        case .unreachable: self = .unavailable("GatewayUnreachable", detail: cause)
        case .streamLost: self = .retryable("NoAnswer")
        case .congested: self = .postponed
        case .rejectedTLS:
            let message = "The TLS handshake for \(credential) failed: \(cause). Check its certificate, url and ca."
            self = .configurationError(ConfigurationError(scope: credential, reason: "TLSFailure", message: message))
        }
    }

    /// Whether the device may have got the push. It may have if only the response was lost.
    var mayHaveArrived: Bool {
        switch self {
        case .accepted, .retryable, .interrupted:
            true
        case .tokenDead, .rejected, .tryNextCredential, .throttled, .unavailable, .overQuota, .configurationError,
            .postponed, .withdrawn:
            false
        }
    }

    /// The provider's error code if it is a plain word, which is safe in reports and metrics, and otherwise the status.
    static func reason(_ word: String?, status: Int) -> String { plainWord(word) ?? "HTTP\(status)" }

    static func plainWord(_ word: String?) -> String? {
        guard let word, (1...64).contains(word.utf8.count),
            word.utf8.allSatisfy({ $0.isLetter || $0 == UInt8(ascii: "_") })
        else { return nil }
        return word
    }
}

/// An error in the settings or in the push that no retry can cure. The devices concerned wait for `resume`.
struct ConfigurationError: Equatable, Sendable {
    /// What the error applies to, such as a credential or one of its topics. Other devices are still sent to.
    let scope: String
    /// What reports show for each device.
    let reason: String
    /// What the operator is told.
    let message: String
    /// Whether the scope's other devices would surely meet it too. If a stranger's token can cause it, they are still
    /// tried.
    var isCertain = true
}

extension TransferResult {
    /// - Parameters:
    ///   - credential: The name of the credential's setting.
    ///   - onError: Interprets any response but a 200.
    func sendResult(
        credential: String, onError: (_ status: Int, _ body: [UInt8], _ retryAfter: Duration?) -> SendResult
    ) -> SendResult {
        switch self {
        case .answered(let response, let retryAfter):
            response.status == 200 ? .accepted : onError(response.status, response.body, retryAfter)
        case .failed(let failure, let cause): SendResult(failure, cause: cause, credential: credential)
        case .withdrawn: .withdrawn
        }
    }
}
