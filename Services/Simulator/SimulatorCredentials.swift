import Cryptography
import Glibc
import ParseCore
import Platform

/// Throwaway stand-ins for what Apple, Firebase and browsers issue, and the simulator's own TLS certificate.
package struct SimulatorCredentials: Sendable {
    package let keyId = "SIMULATOR1"
    package let teamId = "BELFRYTEAM"
    package let topic = "com.example.belfry"
    /// Whether the key is good for every bundle id, so that a real app can be pointed at `belfry dev`.
    package var coversEveryApp = false

    let projectId = "belfry-simulator"
    let clientEmail = "sender@belfry-simulator.example"
    let serviceAccountKeyId = "simulator-key"
    let providerKey: PrivateKey
    let serviceAccountKey: PrivateKey
    let vapidKey: P256.KeyPair
    /// With `authSecret`, the keys of every simulated browser.
    let browserKey: P256.KeyPair
    let authSecret = [UInt8](randomCount: WebPushCipher.authSecretSize)
    private let folder: String

    var providerKeyPath: String { "\(folder)/provider-key.p8" }
    var serviceAccountPath: String { "\(folder)/service-account.json" }
    var certificatePath: String { "\(folder)/certificate.pem" }
    var certificateKeyPath: String { "\(folder)/certificate-key.pem" }

    /// Makes new keys and writes them into `folder`, over those of an earlier start.
    package init(folder: String) throws {
        try Files.createFolder(folder)
        self.folder = try Self.absolutePath(of: folder)
        providerKey = try PrivateKey(generating: .es256)
        serviceAccountKey = try PrivateKey(generating: .rs256)
        vapidKey = try P256.KeyPair()
        browserKey = try P256.KeyPair()
        let certificateKey = try PrivateKey(generating: .es256)
        try Self.replace(providerKeyPath, with: providerKey.pem)
        try Self.replace(certificateKeyPath, with: certificateKey.pem)
        try Self.replace(certificatePath, with: LoopbackCertificate(name: "Belfry simulator", key: certificateKey).pem)
    }

    /// This file names the simulator's port, so it can only be written once that is known.
    func writeServiceAccount(tokenURL: String) throws(SystemError) {
        let account: JSON = [
            "type": "service_account",
            "project_id": .string(projectId),
            "private_key_id": .string(serviceAccountKeyId),
            "private_key": .string(String(decoding: serviceAccountKey.pem, as: UTF8.self)),
            "client_email": .string(clientEmail),
            "token_uri": .string(tokenURL),
        ]
        try Self.replace(serviceAccountPath, with: account.bytes)
    }

    private static func replace(_ path: String, with bytes: [UInt8]) throws(SystemError) {
        unlink(path)  // Writing over a file would keep its permissions, whatever they are.
        try Files.writePrivate(bytes, to: path, replacing: false)
    }

    private static func absolutePath(of folder: String) throws(SystemError) -> String {
        guard let path = realpath(folder, nil) else { throw SystemError("Cannot open the folder \(folder)") }
        defer { free(path) }
        return String(cString: path)
    }
}
