import Cryptography
import HTTP
import ParseModel
import ServiceKit

/// One entry of `push.ios`, or of another Apple device type.
struct APNsSettings: Sendable {
    struct SigningKey: Sendable {
        let key: PrivateKey
        let keyId: String
        let teamId: String
    }

    enum Proof: Sendable {
        case token(SigningKey)
        case certificate(ClientIdentity)
    }

    /// The name of the setting, such as `push.ios[1]`.
    let name: String
    /// Nil if the entry serves whichever app an installation names.
    let topic: String?
    let isProduction: Bool
    let proof: Proof
    let connections: Int
    private(set) var endpoint: Endpoint

    init(_ entry: Setting, reader: inout CredentialReader) throws {
        name = entry.name
        let topicSetting = entry["topic"] ?? entry["bundleId"]  // The second is Parse Server's older name.
        topic = try topicSetting?.text()
        if let topicSetting, !APNsOptions.isTopic(topic ?? "") { throw topicSetting.fault("a bundle id") }
        isProduction = try entry["production"]?.flag() ?? false
        proof = try Self.proof(entry, reader: &reader)
        connections = try reader.connections(of: entry)
        let host = isProduction ? "api.push.apple.com" : "api.sandbox.push.apple.com"
        endpoint = try reader.endpoint(of: entry, defaultOrigin: "https://\(host)")
        endpoint.clientIdentity = certificate.map { ($0.certificatePEM, $0.keyPEM) }
    }

    var certificate: ClientIdentity? { if case .certificate(let identity) = proof { identity } else { nil } }

    /// The topic for an installation that names no app.
    var defaultTopic: String? { topic ?? certificate?.userId }

    private static func proof(_ entry: Setting, reader: inout CredentialReader) throws -> Proof {
        if let token = entry["token"] { return .token(try signingKey(token, reader: &reader)) }
        let passphrase = entry["passphrase"]?.json.string ?? ""
        if let pfx = entry["pfx"] {
            return .certificate(try reader.load(pfx) { try ClientIdentity(pkcs12: $0, passphrase: passphrase) })
        }
        guard let cert = entry["cert"] else { throw entry.fault("an object with token, pfx, or cert and key") }
        let key = try reader.load(entry["key"] ?? cert) { try PrivateKey(pem: $0, passphrase: passphrase) }
        return .certificate(try reader.load(cert) { try ClientIdentity(certificatePEM: $0, key: key) })
    }

    private static func signingKey(_ token: Setting, reader: inout CredentialReader) throws -> SigningKey {
        let key = try reader.load(try token.required("key")) { bytes in
            let key = try PrivateKey(pem: bytes)
            guard key.algorithm == .es256 else {
                throw CryptographyError("it is not a P-256 key, as Apple's .p8 files are")
            }
            return key
        }
        return SigningKey(
            key: key, keyId: try token.required("keyId").text(), teamId: try token.required("teamId").text())
    }
}

extension APNsSettings.SigningKey {
    /// APNs refuses a token that is over an hour old, and a new one within 20 minutes of the last.
    func issue() -> Result<BearerToken.Issued, Verdict> {
        let now = Timestamp.now
        guard
            let text = try? WebToken.sign(["iss": .string(teamId), "iat": JSON(now.seconds)], with: key, keyId: keyId)
        else {
            return .failure(.unavailable("SigningFailed"))
        }
        return .success(
            BearerToken.Issued(text: text, renewAt: now + .seconds(45 * 60), expiresAt: now + .seconds(3600)))
    }
}
