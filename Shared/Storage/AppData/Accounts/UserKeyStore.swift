import Cryptography
import ParseCore

/// A value that belongs to one user alone, and by which that user logs in.
package enum UserKey: Sendable {
    case username(String)
    case email(String)
    case identity(provider: String, id: String)

    /// Digests have one size, which an index needs, and they keep a guest's id out of a second table.
    fileprivate var exact: [UInt8] {
        let parts =
            switch self {
            case .username(let name): ["username", name]
            case .email(let address): ["email", address]
            case .identity(let provider, let id): ["identity", provider, id]
            }
        return Digest.sha256(JSON.array(parts.map(JSON.string)).bytes)
    }

    /// The same for all spellings that count as one.
    fileprivate var folded: [UInt8] {
        switch self {
        case .username(let name): UserKey.username(name.lowercased()).exact
        case .email(let address): UserKey.email(address.lowercased()).exact
        case .identity: exact
        }
    }

    fileprivate var isIdentity: Bool { if case .identity = self { true } else { false } }

    fileprivate var refusal: ParseError {
        switch self {
        case .username: ParseError(.usernameTaken, "Account already exists for this username.")
        case .email: ParseError(.emailTaken, "Account already exists for this email address.")
        case .identity: .identityInUse
        }
    }
}

extension ParseError {
    package static let identityInUse = ParseError(.identityInUse, "this auth is already used")
}

/// Which user has each username, address and identity.
///
/// A **twin** is a key that Parse Server once allowed beside another, but that would be refused here: a name that
/// differs only in case, or an identity that a race has doubled. Its column `twin` holds its user, and is otherwise empty.
package struct UserKeyStore {
    let connection: any Connection
    let admitsTwins: Bool

    /// The objectId of the user who has the key in exactly this spelling.
    package func user(with key: UserKey) throws -> String? {
        try connection.text("SELECT user_id FROM user_key WHERE exact = \(key.exact) ORDER BY twin LIMIT 1")
    }

    /// Makes other writes that lock these keys wait, whether or not a user has them.
    package func lock(_ keys: [UserKey]) throws {
        try connection.lock(keys.map { LockName("user key", $0.folded.hex) })
    }

    func replace(_ old: [UserKey], with new: [UserKey], for userId: String) throws {
        let oldDigests = old.map(\.exact)
        let newDigests = new.map(\.exact)
        for digest in oldDigests where !newDigests.contains(digest) {
            try connection.execute("DELETE FROM user_key WHERE exact = \(digest) AND user_id = \(userId)")
        }
        for (key, digest) in zip(new, newDigests) where !oldDigests.contains(digest) { try claim(key, for: userId) }
    }

    private func claim(_ key: UserKey, for userId: String) throws {
        let folded = key.folded
        let exact = key.exact
        let spellings = try connection.rows("SELECT exact FROM user_key WHERE folded = \(folded)") { $0.bytes(at: 0) }
        guard spellings.isEmpty || (admitsTwins && (key.isIdentity || !spellings.contains(exact))) else {
            throw key.refusal
        }
        // Of two writes that both found the key free, the second waits here for the first, and then adds nothing.
        let twin = spellings.isEmpty ? "" : userId
        let added = try connection.changes(
            "INSERT INTO user_key VALUES (\(folded), \(twin), \(exact), \(userId)) ON CONFLICT DO NOTHING")
        guard added == 1 else { throw key.refusal }
    }
}
