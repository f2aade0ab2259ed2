import Cryptography
import ParseAPI
import ParseCore
import Storage

/// A key with which a sender can safely retry `POST /push`. A repeat gets the first push's id, and sends nothing.
struct IdempotencyKey: Sendable {
    private let key: String
    /// Tells a retry from a different push that has the same key.
    private let bodyDigest: JSON

    /// Returns nil if the request has no key, either in its body or in a header.
    init?(_ request: ParseRequest) throws(ParseError) {
        guard let key = try PushRequest.text("idempotency_key", in: request.body) ?? request.idempotencyKey else {
            return nil
        }
        let body = request.body.filter { $0.key != "idempotency_key" }
        self.key = key
        bodyDigest = .string(Digest.sha256(JSON.object(body).withSortedKeys.bytes).hex)
    }

    /// The push that was stored under this key, if any. Throws if that push had a different body.
    func earlierPushId(in tables: PushTables) throws -> String? {
        guard let note = try tables.requestIds.note(for: key, as: .idempotencyKey) else { return nil }
        guard note["body"] == bodyDigest else {
            throw ParseError(.duplicateRequest, "This idempotency key was used for a different push.")
        }
        return note["push"]?.string
    }

    /// Makes other requests with this key wait until the transaction ends.
    func lock(in tables: PushTables) throws { try tables.requestIds.lock(key, as: .idempotencyKey) }

    func save(pushId: String, in tables: PushTables) throws {
        try tables.requestIds.claim(key, as: .idempotencyKey, note: ["body": bodyDigest, "push": .string(pushId)])
    }
}
