import Cryptography
import ParseCore
import Platform

/// The `Authorization` header for one push service (RFC 8292).
///
/// Apple asks that it be renewed once an hour at most. A stranger's subscription can draw a refusal at will, so
/// refusals too renew it only that often.
final class VapidTokenCache: Sendable {
    private struct State {
        var header: String?
        var signedAt = Timestamp.epoch
        var replacedAt = Timestamp.epoch
    }

    /// Well within the 24 hours that are allowed, so that clocks may differ.
    private static let lifetime = Duration.seconds(12 * 3600)
    private static let minReplacementInterval = Duration.seconds(3600)

    private let credential: WebPushCredential
    private let origin: String
    private let state = Locked(State())

    init(_ credential: WebPushCredential, origin: String) {
        self.credential = credential
        self.origin = origin
    }

    /// - Parameter now: The system's time, against which the push service checks.
    func header(at now: Timestamp) throws -> String {
        try state.withLock { state in
            if let header = state.header, now >= state.signedAt, now - state.signedAt < Self.lifetime / 2 {
                return header
            }
            var claims: JSONObject = ["aud": .string(origin), "exp": JSON((now + Self.lifetime).seconds)]
            claims["sub"] = credential.subject.map(JSON.string)
            let token = try WebToken.sign(.object(claims), with: credential.signingKey, keyId: nil, type: "JWT")
            let header = "vapid t=\(token),k=\(credential.publicKey)"
            state.header = header
            state.signedAt = now
            return header
        }
    }

    /// Drops a header that the push service has refused.
    func replace(_ header: String, at now: Timestamp) {
        state.withLock { state in
            guard state.header == header, now - state.replacedAt >= Self.minReplacementInterval else { return }
            state.header = nil
            state.replacedAt = now
        }
    }
}
