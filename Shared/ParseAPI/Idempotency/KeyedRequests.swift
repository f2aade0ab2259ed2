import HTTP
import ParseCore
import Storage

extension ParseRequest {
    /// Answers a repeat of an `Idempotency-Key` with the first reply. Any other request goes to `respond`, which must
    /// store its reply if it finds `keyedWrite` set.
    package func answeredOnce(by respond: (ParseRequest) async throws -> Response) async throws -> Response {
        guard !isBatchItem, let key = credentials[KeyedWrite.header] else { return try await respond(self) }
        let write = try KeyedWrite(key: key, of: self)
        if let first = try await firstReply(to: write) { return first }
        var request = self
        request.keyedWrite = write
        // A repeat is to get the first reply, not the error that a repeated request id causes.
        request.requestId = nil
        server.runningTries.begin(write.id)
        defer { server.runningTries.end(write.id) }
        return try await respond(request)
    }

    /// It looks in every database, since the key may have been used on another service's path. One that fails is passed
    /// over: the write looks in its own again, and must not depend on the others.
    private func firstReply(to write: KeyedWrite) async throws -> Response? {
        for storage in server.replyStorages {
            guard let stored = try? await storage.readReplies({ try $0.findAny(withKeyOf: write.id) }) else { continue }
            try write.requireSameRequest(as: stored)
            // A batch may have items left to do, and an upload's bytes have yet to be compared.
            guard stored.id == write.id, stored.contentDigest == nil else { return nil }
            return try write.firstReply(stored)
        }
        return nil
    }
}

extension ObjectTables {
    /// Runs `write` and stores its reply, unless the request has a key under which a reply is stored already.
    package func once(for request: ParseRequest, _ write: () throws -> MutationResult) throws -> MutationResult {
        guard let keyedWrite = request.keyedWrite else { return try write() }
        if let first = try keyedWrite.firstReply(in: replies) { return MutationResult(first) }
        let result = try write()
        try keyedWrite.store(result.response, in: replies, limits: request.limits)
        return result
    }
}
