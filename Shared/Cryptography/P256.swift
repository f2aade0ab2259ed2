import COpenSSL

/// Keys on the curve P-256 in the raw forms that Web Push uses.
///
/// They work on OpenSSL's points. Its `EVP_PKEY` would set the curve up anew for each key, and check each peer with a
/// further multiplication, which together cost more than the key agreement itself.
package enum P256 {
    /// It is never changed, so threads can share it.
    nonisolated(unsafe) private static let curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1)
    private static let numberSize = 32

    /// A point that is known to lie on the curve.
    package final class PublicKey: @unchecked Sendable {  // The point is never changed after `init`.
        package static let size = 65

        /// The uncompressed form: 4, and then both coordinates.
        package let bytes: [UInt8]
        fileprivate let point: OpaquePointer

        package init?(bytes: [UInt8]) {
            guard bytes.count == Self.size, bytes.first == 4, let point = EC_POINT_new(curve) else { return nil }
            self.bytes = bytes
            self.point = point
            // This refuses a point that is off the curve.
            guard EC_POINT_oct2point(curve, point, bytes, bytes.count, nil) == 1 else {
                ERR_clear_error()
                return nil
            }
        }

        deinit { EC_POINT_free(point) }
    }

    /// A private number, and the public key that follows from it.
    package final class KeyPair: @unchecked Sendable {  // The number is never changed after `init`.
        package let publicKey: [UInt8]
        private let secret: OpaquePointer

        /// Makes a new random pair.
        package convenience init() throws(CryptographyError) {
            guard let secret = BN_new() else { throw CryptographyError("OpenSSL could not make a key") }
            if BN_priv_rand_range(secret, EC_GROUP_get0_order(curve)) != 1 { BN_clear(secret) }
            try self.init(taking: secret)
        }

        package convenience init(privateKey bytes: [UInt8]) throws(CryptographyError) {
            guard bytes.count == numberSize, let secret = BN_bin2bn(bytes, Int32(numberSize), nil) else {
                throw CryptographyError("it does not have \(numberSize) bytes")
            }
            try self.init(taking: secret)
        }

        private init(taking secret: OpaquePointer) throws(CryptographyError) {
            BN_set_flags(secret, BN_FLG_CONSTTIME)
            guard BN_is_zero(secret) == 0, BN_cmp(secret, EC_GROUP_get0_order(curve)) < 0,
                let publicKey = P256.multiply(nil, by: secret)
            else {
                BN_clear_free(secret)
                throw CryptographyError("it is not a P-256 key")
            }
            self.secret = secret
            self.publicKey = publicKey
        }

        deinit { BN_clear_free(secret) }

        package var privateKey: [UInt8] {
            var bytes = [UInt8](repeating: 0, count: numberSize)
            BN_bn2binpad(secret, &bytes, Int32(numberSize))
            return bytes
        }

        /// The same pair, for signing tokens.
        package func signingKey() throws(CryptographyError) -> PrivateKey {
            guard let handle = EVP_PKEY_p256_pair(secret, publicKey, publicKey.count) else {
                throw CryptographyError("OpenSSL could not load the key")
            }
            return PrivateKey(taking: handle)
        }

        /// The result of ECDH with the other side.
        func sharedSecret(with peer: PublicKey) throws(CryptographyError) -> [UInt8] {
            guard let product = P256.multiply(peer.point, by: secret) else {
                throw CryptographyError("OpenSSL could not agree on a key")
            }
            return Array(product[1...numberSize])
        }
    }

    /// Returns the product in its uncompressed form.
    ///
    /// - Parameter point: Nil for the curve's generator.
    private static func multiply(_ point: OpaquePointer?, by number: OpaquePointer) -> [UInt8]? {
        let product = EC_POINT_new(curve)
        let scratch = BN_CTX_new()
        defer {
            EC_POINT_clear_free(product)
            BN_CTX_free(scratch)
        }
        var bytes = [UInt8](repeating: 0, count: PublicKey.size)
        guard product != nil,
            EC_POINT_mul(curve, product, point == nil ? number : nil, point, point == nil ? nil : number, scratch) == 1,
            EC_POINT_point2oct(curve, product, POINT_CONVERSION_UNCOMPRESSED, &bytes, PublicKey.size, scratch)
                == PublicKey.size
        else { return nil }
        return bytes
    }
}
