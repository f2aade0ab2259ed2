import Cryptography
import HTTP
import ParseCore
import Storage

/// A write that has an `Idempotency-Key`, or one item of a batch that has one. Its reply is stored in its own
/// transaction, and a repeat gets that reply and does nothing.
///
/// No lock is held while it runs. Of two that race, the second finds the id taken as it stores its reply, and is undone.
package final class KeyedWrite: Sendable {
    static let header = "idempotency-key"
    /// Comes with the part of a batch that one service passes to another: the whole batch's digest, a space, and the
    /// position of the part's first item. A client that sets it can confuse only its own keys.
    static let batchPartHeader = "x-belfry-batch-part"

    private static let maxKeyBytes = 255
    private static let maxRepliesPerOwner = 10_000
    private static let digestBytes = 16

    package let id: ReplyId
    private let owner: KeyOwner
    private let installationId: String?
    private let requestDigest: String
    /// The position that its first item has in the whole batch.
    private let firstItem: Int
    private let runningTries: RunningTries

    /// - Parameter request: Its session must have been looked up, if there is app data.
    init(key: String, of request: ParseRequest) throws(ParseError) {
        guard (1...Self.maxKeyBytes).contains(key.utf8.count), key.utf8.allSatisfy({ (0x21...0x7E).contains($0) })
        else {
            throw ParseError(
                .invalidJSON, "An Idempotency-Key has 1 to \(Self.maxKeyBytes) visible ASCII characters. Use a UUID.")
        }
        let owner = try Self.owner(of: request)
        let part = try Self.batchPart(of: request)
        self.owner = owner
        id = ReplyId(key: key, of: owner)
        installationId = request.header("x-parse-installation-id")
        requestDigest = part?.digest ?? Self.digest(of: request, key: key)
        firstItem = part?.firstItem ?? 0
        runningTries = request.server.runningTries
    }

    private init(item: Int, of batch: KeyedWrite) {
        var id = batch.id
        id.item = item
        self.id = id
        owner = batch.owner
        installationId = batch.installationId
        requestDigest = batch.requestDigest
        firstItem = 0
        runningTries = batch.runningTries
    }

    /// The write that is at this position among the items of this batch.
    package func item(at position: Int) -> KeyedWrite { KeyedWrite(item: firstItem + position, of: self) }

    /// For passing this item, and those that follow it, to another service.
    package var headerOfBatchPart: Header { (Self.batchPartHeader, "\(requestDigest) \(id.item)") }

    /// The most replies that a database keeps for one owner. A batch must never push out its own.
    package static func maxReplies(limits: Limits) -> Int { max(maxRepliesPerOwner, limits.batchItems) }

    /// The reply that an earlier try has stored, if any. Throws if that was a different request.
    ///
    /// - Parameter contentDigest: Of an upload's bytes.
    package func firstReply(in store: ReplyStore, contentDigest: String? = nil) throws -> Response? {
        guard let stored = try store.find(id) else { return nil }
        return try firstReply(stored, contentDigest: contentDigest)
    }

    /// The stored reply as a response. Throws if it answers a different request.
    package func firstReply(_ stored: StoredReply, contentDigest: String? = nil) throws(ParseError) -> Response {
        try requireSameRequest(as: stored)
        guard stored.contentDigest == contentDigest else { throw .keyOfOtherRequest }
        let headers: [Header] = stored.location.map { [("Location", $0)] } ?? []
        return Response(status: stored.status, headers: headers, body: stored.body)
    }

    func requireSameRequest(as stored: StoredReply) throws(ParseError) {
        guard stored.requestDigest == requestDigest else { throw .keyOfOtherRequest }
    }

    /// Stores the reply. If another try has stored one meanwhile, it throws, so that this one is undone.
    package func store(_ response: Response, contentDigest: String? = nil, in store: ReplyStore, limits: Limits) throws
    {
        let reply = newReply(response, contentDigest: contentDigest)
        guard try store.add([reply], maxPerOwner: Self.maxReplies(limits: limits)) == [true] else {
            throw ParseError.keyInUse
        }
    }

    package func newReply(_ response: Response, contentDigest: String? = nil) -> NewReply {
        let reply = StoredReply(
            id: id, requestDigest: requestDigest, contentDigest: contentDigest, status: response.status,
            location: response.headers["Location"], body: response.storableBody)
        return NewReply(reply, owner: owner, installationId: installationId)
    }

    /// Returns the first reply if there is one by now, and otherwise throws the refusal.
    ///
    /// The loser of a race can be refused in any way: its row is gone, its name is taken, or a webhook objects.
    /// While another try is still running, a refusal is not final, since that one may yet succeed.
    package func firstReply(
        in storage: any ReplyStorage, contentDigest: String? = nil, orThrow refusal: ParseError
    ) async throws -> Response {
        var wholeRequest = id
        wholeRequest.item = ReplyId.wholeRequest
        // This comes before the read, or the other try could finish unseen between the two.
        let isRacing = runningTries.count(of: wholeRequest) > 1
        let first = try await storage.readReplies { try self.firstReply(in: $0, contentDigest: contentDigest) }
        guard let first else { throw isRacing ? ParseError.keyInUse : refusal }
        return first
    }

    /// A master's keys are its own whatever installation it names, or a client could read its replies. An upstream is
    /// never asked about a session, so that devices can save while it is down.
    private static func owner(of request: ParseRequest) throws(ParseError) -> KeyOwner {
        switch request.principal {
        case .master: return .master
        case .readOnlyMaster: return .readOnlyMaster
        case .apiKey(let key): return .apiKey(name: key.name)
        case .client:
            if let userId = request.caller.userId { return .user(id: userId) }
            if let id = request.header("x-parse-installation-id") { return .installation(id: id) }
            let owners = request.server.classStorages == nil ? "" : "a session or "
            throw ParseError(.invalidJSON, "An Idempotency-Key needs \(owners)an X-Parse-Installation-Id to belong to.")
        }
    }

    /// A body can hold a password. The key is stored only as a hash, so with it in the digest, the database is no help
    /// in guessing one.
    private static func digest(of request: ParseRequest, key: String) -> String {
        let parts: [JSON] = [
            .string(request.method), .array(request.path.map(JSON.string)), JSON.object(request.body).withSortedKeys,
        ]
        return Array(Digest.hmacSHA256(JSON.array(parts).bytes, key: Array(key.utf8)).prefix(digestBytes)).hex
    }

    private static func batchPart(of request: ParseRequest) throws(ParseError) -> (digest: String, firstItem: Int)? {
        guard let words = request.header(batchPartHeader)?.splitBytes(at: " ") else { return nil }
        guard words.count == 2, words[0].utf8.count == 2 * digestBytes, let position = UInt32(words[1]) else {
            throw ParseError(.invalidJSON, "X-Belfry-Batch-Part is for Belfry's own services. Leave it out.")
        }
        return (words[0], Int(position))
    }
}

extension JSON {
    /// A sender that builds a body again for its retry may write the keys in another order.
    package var withSortedKeys: JSON {
        if let elements = array { return .array(elements.map(\.withSortedKeys)) }
        guard let object else { return self }
        return .object(JSONObject(object.mapValues(\.withSortedKeys).sorted { $0.key.sortsByBytes(before: $1.key) }))
    }
}

extension ParseError {
    package static let keyInUse = ParseError(.tryLater, "Another request has this Idempotency-Key. Try again.")

    fileprivate static let keyOfOtherRequest = ParseError(
        .duplicateRequest, "This Idempotency-Key was used for a request with another method, path or body.")
}
