import COpenSSL

/// Web Push's encryption (RFC 8291), for messages of one record.
///
/// It keeps OpenSSL's contexts from one message to the next, so only one thread may use it at a time.
package final class WebPushCipher {
    /// A push service must take a body of 4,096 bytes. The header, the delimiter and the tag leave this much.
    package static let maxTextBytes = recordSize - headerSize - 1 - tagSize
    package static let authSecretSize = 16

    private static let recordSize = 4096
    private static let saltSize = 16
    private static let tagSize = 16
    /// The record size in four bytes, and the length of the sender's key in one.
    private static let sizes: [UInt8] = [0, 0, 0x10, 0, UInt8(P256.PublicKey.size)]
    private static let headerSize = saltSize + sizes.count + P256.PublicKey.size
    private static let lastRecordDelimiter: UInt8 = 2
    private static let failure = "OpenSSL could not encrypt or decrypt the message"

    // Looked up once, since OpenSSL would search its providers on every use. They are never changed.
    nonisolated(unsafe) private static let aes = EVP_CIPHER_fetch(nil, "AES-128-GCM", nil)
    nonisolated(unsafe) private static let hmac = EVP_MAC_fetch(nil, "HMAC", nil)

    private let cipher = EVP_CIPHER_CTX_new()
    private let mac = EVP_MAC_CTX_new(WebPushCipher.hmac)

    package init() throws(CryptographyError) {
        guard cipher != nil, mac != nil, EVP_MAC_CTX_use_sha256(mac) == 1,
            EVP_CipherInit_ex2(cipher, Self.aes, nil, nil, 1, nil) == 1
        else { throw CryptographyError("OpenSSL lacks AES-GCM or HMAC") }
    }

    deinit {
        EVP_CIPHER_CTX_free(cipher)
        EVP_MAC_CTX_free(mac)
    }

    /// Returns the body of a push. Each has a key pair and a salt of its own.
    package func encrypt(_ text: [UInt8], for browser: P256.PublicKey, authSecret: [UInt8]) throws(CryptographyError)
        -> [UInt8]
    {
        var salt = [UInt8](repeating: 0, count: Self.saltSize)
        guard RAND_bytes(&salt, Int32(Self.saltSize)) == 1 else { throw CryptographyError(Self.failure) }
        return try encrypt(text, for: browser, authSecret: authSecret, sender: try P256.KeyPair(), salt: salt)
    }

    func encrypt(_ text: [UInt8], for browser: P256.PublicKey, authSecret: [UInt8], sender: P256.KeyPair, salt: [UInt8])
        throws(CryptographyError) -> [UInt8]
    {
        guard text.count <= Self.maxTextBytes else { throw CryptographyError("the message is too long") }
        try startCipher(
            sharedSecret: try sender.sharedSecret(with: browser), authSecret: authSecret,
            publicKeys: browser.bytes + sender.publicKey, salt: salt, isEncrypting: true)
        let encrypted = try runCipher(on: text + [Self.lastRecordDelimiter])
        var tag = [UInt8](repeating: 0, count: Self.tagSize)
        guard EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, Int32(Self.tagSize), &tag) == 1 else {
            throw CryptographyError(Self.failure)
        }
        var body = salt
        body.reserveCapacity(Self.headerSize + encrypted.count + Self.tagSize)
        for part in [Self.sizes, sender.publicKey, encrypted, tag] { body += part }
        return body
    }

    /// Reads a body as the browser does.
    package func decrypt(_ body: [UInt8], as browser: P256.KeyPair, authSecret: [UInt8]) throws(CryptographyError)
        -> [UInt8]
    {
        guard body.count > Self.headerSize + Self.tagSize,
            let sender = P256.PublicKey(bytes: Array(body[..<Self.headerSize].suffix(P256.PublicKey.size)))
        else { throw CryptographyError("the message has no valid header") }
        try startCipher(
            sharedSecret: try browser.sharedSecret(with: sender), authSecret: authSecret,
            publicKeys: browser.publicKey + sender.bytes, salt: Array(body[..<Self.saltSize]), isEncrypting: false)
        var tag = Array(body.suffix(Self.tagSize))
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, Int32(Self.tagSize), &tag)
        var text = try runCipher(on: Array(body[Self.headerSize...].dropLast(Self.tagSize)))
        while text.last == 0 { text.removeLast() }
        guard text.popLast() == Self.lastRecordDelimiter else { throw CryptographyError("the message is cut short") }
        return text
    }

    /// Derives the message's key and nonce with HKDF. No output is longer than one hash, so each step is one HMAC.
    private func startCipher(
        sharedSecret: [UInt8], authSecret: [UInt8], publicKeys: [UInt8], salt: [UInt8], isEncrypting: Bool
    ) throws(CryptographyError) {
        let keyInfo = Array("WebPush: info\0".utf8) + publicKeys + [1]
        let material = try authenticate(keyInfo, key: try authenticate(sharedSecret, key: authSecret))
        let contentSecret = try authenticate(material, key: salt)
        let key = try authenticate(Array("Content-Encoding: aes128gcm\0\u{1}".utf8), key: contentSecret)
        let nonce = try authenticate(Array("Content-Encoding: nonce\0\u{1}".utf8), key: contentSecret)
        // The cipher reads the first 16 bytes of the key, and the first 12 of the nonce.
        guard EVP_CipherInit_ex2(cipher, nil, key, nonce, isEncrypting ? 1 : 0, nil) == 1 else {
            throw CryptographyError(Self.failure)
        }
    }

    private func runCipher(on input: [UInt8]) throws(CryptographyError) -> [UInt8] {
        var output = [UInt8](repeating: 0, count: input.count)
        var count: Int32 = 0
        // GCM holds nothing back, so its last step writes no byte.
        guard EVP_CipherUpdate(cipher, &output, &count, input, Int32(clamping: input.count)) == 1,
            EVP_CipherFinal_ex(cipher, &output, &count) == 1
        else { throw CryptographyError(Self.failure) }
        return output
    }

    private func authenticate(_ message: [UInt8], key: [UInt8]) throws(CryptographyError) -> [UInt8] {
        let size = Int(SHA256_DIGEST_LENGTH)
        var output = [UInt8](repeating: 0, count: size)
        var count = 0
        guard EVP_MAC_init(mac, key, key.count, nil) == 1, EVP_MAC_update(mac, message, message.count) == 1,
            EVP_MAC_final(mac, &output, &count, size) == 1
        else { throw CryptographyError(Self.failure) }
        return output
    }
}
