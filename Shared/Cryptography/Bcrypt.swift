import CCrypt

/// Password hashes as Parse Server makes and reads them. Each call keeps a core busy for some 50 ms.
package enum Bcrypt {
    /// A hash that no password has, and that takes as long to check as any other.
    package static let unmatchableHash = "$2b$10$" + String(repeating: ".", count: 53)

    private static let cost: UInt = 10
    /// bcrypt reads no further.
    private static let maxPasswordBytes = 72

    /// Whether the password has no NUL. The library would stop reading at one, and so take a shorter password as right.
    package static func canHash(_ password: String) -> Bool { !password.utf8.contains(0) }

    package static func hash(_ password: String) throws(CryptographyError) -> String {
        var setting = [CChar](repeating: 0, count: Int(CRYPT_GENSALT_OUTPUT_SIZE))
        // Given no random bytes, the library takes the salt from the system.
        guard canHash(password), crypt_gensalt_rn("$2b$", cost, nil, 0, &setting, Int32(setting.count)) != nil,
            let hash = hash(password, setting: setting)
        else { throw CryptographyError("the password cannot be hashed with bcrypt") }
        return String(decoding: hash, as: UTF8.self)
    }

    /// Takes hashes that start with `$2a$`, `$2b$` or `$2y$`. No password matches any other.
    package static func isMatch(_ password: String, hash expected: String) -> Bool {
        let isUsable = ["$2a$", "$2b$", "$2y$"].contains { expected.utf8.starts(with: $0.utf8) }
        let setting = Array((isUsable ? expected : unmatchableHash).utf8CString)
        guard let actual = hash(password, setting: setting) else { return false }
        return canHash(password) && Digest.areEqual(actual, Array(expected.utf8))
    }

    private static func hash(_ password: String, setting: [CChar]) -> [UInt8]? {
        let phrase = password.utf8.prefix(maxPasswordBytes).map { CChar(truncatingIfNeeded: $0) } + [0]
        var workspace = [UInt8](repeating: 0, count: Int(crypt_data_size()))
        return workspace.withUnsafeMutableBytes { workspace in
            crypt_rn(phrase, setting, workspace.baseAddress, crypt_data_size()).map { Array(String(cString: $0).utf8) }
        }
    }
}
