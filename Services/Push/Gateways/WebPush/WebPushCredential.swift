import Cryptography
import HTTP
import ParseCore
import Runtime

/// The setting `push.web`: the VAPID key pair, with which a server proves to a push service that a subscription was
/// made for it, and what holds for all push services.
struct WebPushCredential: Sendable {
    private static let keys: Set = ["vapidDetails", "hosts", "TTL", "urgency", "topic", "timeout"]

    let name: String
    /// How the push services can reach the operator.
    let subject: String?
    /// In base64url.
    let publicKey: String
    let signingKey: PrivateKey
    let hosts: PushServiceHosts
    let options: WebPushOptions
    /// How to connect to any push service. It has no origin.
    let endpoint: Endpoint

    init(_ entry: Setting, reader: inout CredentialReader) throws {
        name = entry.name
        let details = try entry.required("vapidDetails")
        reader.noteKeys(of: entry, besides: Self.keys, ignoring: ["url", "connections"])
        try details.requireKeys(among: ["subject", "publicKey", "privateKey"])
        let pair = try Self.keyPair(in: details)
        publicKey = pair.publicKey.base64URL
        signingKey = try pair.signingKey()
        subject = try details.nonEmpty("subject").map(Self.subject)
        guard let hosts = PushServiceHosts(try entry["hosts"]?.texts() ?? PushServiceHosts.standardNames),
            !hosts.names.isEmpty
        else {
            throw try entry.required("hosts").invalid(
                expected: "a list of hosts such as push.example.com, push.example.com:8443 or *.example.com")
        }
        self.hosts = hosts
        options = try Self.options(in: entry)
        var endpoint = try reader.endpoint(of: entry, origin: "")
        if let timeout = entry["timeout"] { endpoint.timeout = .milliseconds(try timeout.integer(in: 10...600_000)) }
        self.endpoint = endpoint
    }

    private static func keyPair(in details: Setting) throws -> P256.KeyPair {
        let privateKey = try details.required("privateKey")
        let publicKey = try details.required("publicKey")
        guard let bytes = [UInt8](base64: try privateKey.text().trimmed),
            let pair = try? P256.KeyPair(privateKey: bytes)
        else { throw privateKey.invalid(expected: "the 32 bytes of a P-256 key, in base64url") }
        guard [UInt8](base64: try publicKey.text().trimmed) == pair.publicKey else {
            throw publicKey.invalid(expected: "the public key that belongs to privateKey, as 65 bytes in base64url")
        }
        return pair
    }

    private static func subject(_ setting: Setting) throws -> String {
        let text = try setting.text().trimmed
        let isMail = text.after("mailto:")?.containsBytes(of: "@") == true
        guard isMail || HTTPSAddress(text) != nil else {
            throw setting.invalid(expected: "a mailto: or https: address")
        }
        return text
    }

    private static func options(in entry: Setting) throws -> WebPushOptions {
        var options = WebPushOptions()
        if let seconds = try entry["TTL"]?.integer(in: 0...Int(Int32.max)) {
            options.timeToLiveSeconds = min(seconds, WebPushOptions.maxTimeToLiveSeconds)
        }
        if let setting = entry["urgency"] {
            guard let urgency = WebPushOptions.Urgency(rawValue: try setting.text()) else {
                throw setting.invalid(expected: "very-low, low, normal or high")
            }
            options.urgency = urgency
        }
        options.topic = try entry.nonEmpty("topic")?.text()
        return options
    }
}
