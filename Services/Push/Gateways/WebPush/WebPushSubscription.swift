import Cryptography
import HTTP
import ParseCore

/// What a browser's `deviceToken` holds: where to send its pushes, and the keys with which to encrypt them.
///
/// Anyone can save one, so nothing in it is trusted. Its endpoint lets others push to the browser, and is never logged.
struct WebPushSubscription: Sendable {
    static let malformed = SendResult.rejected("BadSubscription")
    static let unlistedHost = SendResult.rejected("UnlistedHost")

    let endpoint: HTTPSAddress
    let publicKey: P256.PublicKey
    let authSecret: [UInt8]

    /// Throws the result for a device that has this token.
    init(token: String) throws(SendResult) {
        guard let json = try? JSON(parsing: token), let url = json["endpoint"]?.string else { throw Self.malformed }
        func key(_ name: String) -> [UInt8]? { json["keys"]?[name]?.string.flatMap([UInt8].init(base64:)) }
        guard let publicKey = key("p256dh").flatMap(P256.PublicKey.init(bytes:)), let authSecret = key("auth"),
            authSecret.count == WebPushCipher.authSecretSize
        else { throw Self.malformed }
        guard let endpoint = HTTPSAddress(url) else { throw Self.unlistedHost }
        self.endpoint = endpoint
        self.publicKey = publicKey
        self.authSecret = authSecret
    }
}
