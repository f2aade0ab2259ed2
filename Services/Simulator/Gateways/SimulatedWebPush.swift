import Cryptography
import ParseCore

/// Checks and answers requests as a browser's push service does, and decrypts them as the browser would.
///
/// All its subscriptions have the same keys. What follows `pathPrefix` in the endpoint tells them apart.
struct SimulatedWebPush {
    static let pathPrefix = "/web/"

    private static let maxBodyBytes = 4096
    private static let maxTokenSeconds = 24.0 * 3600

    private let credentials: SimulatorCredentials
    private let origin: String
    private let cipher: WebPushCipher
    /// The last header that passed, and when it expires. Checking a signature costs more than all the rest.
    private var verified: (header: String, expiry: Double)?

    init(credentials: SimulatorCredentials, origin: String) throws {
        self.credentials = credentials
        self.origin = origin
        cipher = try WebPushCipher()
    }

    mutating func respond(to request: Request, at now: Timestamp) -> GatewayResponse {
        func refusal(_ status: Int, _ reason: JSON) -> GatewayResponse {
            GatewayResponse(status: status, body: ["reason": reason])
        }
        guard request.method == "POST", let name = request.path?.after(Self.pathPrefix), !name.isEmpty else {
            return refusal(404, "BadPath")
        }
        guard let expiry = expiry(of: request.authorization),
            (0...Self.maxTokenSeconds).contains(expiry - Double(now.seconds))
        else { return refusal(403, "BadJwtToken") }
        var headers = request.webHeaders
        guard headers["ttl"]?.string.flatMap({ UInt32($0) }) != nil else { return refusal(400, "BadTtl") }
        guard request.body.count <= Self.maxBodyBytes else { return refusal(413, "PayloadTooLarge") }
        guard headers.removeValue(forKey: "content-encoding") == "aes128gcm",
            let text = try? cipher.decrypt(request.body, as: credentials.browserKey, authSecret: credentials.authSecret)
        else { return refusal(400, "BadWebPushRequest") }
        guard !name.isUnregisteredToken else { return refusal(410, "Unregistered") }
        return GatewayResponse(
            status: 201, push: AcceptedPush(gateway: .web, token: name, webHeaders: headers, body: text))
    }

    /// In seconds since 1970. Nil unless the header is signed with the VAPID key, and for this push service.
    private mutating func expiry(of header: String?) -> Double? {
        if let verified, verified.header == header { return verified.expiry }
        guard let header, let parts = header.after("vapid t=")?.splitBytes(at: ","), parts.count == 2,
            parts[1].trimmed == "k=\(credentials.vapidKey.publicKey.base64URL)",
            let token = WebToken(parsing: parts[0]), let key = try? credentials.vapidKey.signingKey(),
            token.isSigned(by: key), token.claims["aud"]?.string == origin, let expiry = token.claims["exp"]?.number
        else { return nil }
        verified = (header, expiry)
        return expiry
    }
}
