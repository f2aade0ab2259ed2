import Cryptography
import ParseCore

/// Whom an `Idempotency-Key` belongs to. The same key of two owners is two keys.
package enum KeyOwner: Sendable {
    case user(id: String)
    case installation(id: String)
    case master, readOnlyMaster
    case apiKey(name: String)

    /// Owners are stored as hashes, so that all have one size.
    var digest: [UInt8] {
        let text =
            switch self {
            case .user(let id): "user \(id)"
            case .installation(let id): "installation \(id.lowercased())"
            case .master: "master"
            case .readOnlyMaster: "read-only master"
            case .apiKey(let name): "API key \(name)"
            }
        return Array(Digest.sha256(Array(text.utf8)).prefix(16))
    }
}

/// Names a stored reply: that to one owner's key, or to one item of a batch that had the key.
package struct ReplyId: Hashable, Sendable {
    /// The `item` of a reply that is not that of an item.
    package static let wholeRequest = -1

    let keyDigest: [UInt8]
    /// The position in a batch, or `wholeRequest`.
    package var item: Int
}

extension ReplyId {
    package init(key: String, of owner: KeyOwner) {
        self.init(keyDigest: Array(Digest.sha256(owner.digest + key.utf8).prefix(16)), item: Self.wholeRequest)
    }
}

/// The reply to a write that had an `Idempotency-Key`, kept for a repeat of that write.
package struct StoredReply: Sendable {
    package let id: ReplyId
    /// Tells a repeat from another request with the same key.
    package let requestDigest: String
    /// The same for the bytes of an upload. It is nil for any other request.
    package let contentDigest: String?
    package let status: Int
    package let location: String?
    package let body: [UInt8]

    package init(
        id: ReplyId, requestDigest: String, contentDigest: String?, status: Int, location: String?, body: [UInt8]
    ) {
        self.id = id
        self.requestDigest = requestDigest
        self.contentDigest = contentDigest
        self.status = status
        self.location = location
        self.body = body
    }
}

/// A reply that is to be stored, with whose it is.
package struct NewReply: Sendable {
    let reply: StoredReply
    let owner: KeyOwner
    /// The installation that has sent the request. Erasing it removes the reply, whoever owns that.
    let installationId: String?

    package init(_ reply: StoredReply, owner: KeyOwner, installationId: String?) {
        self.reply = reply
        self.owner = owner
        self.installationId = installationId
    }
}
