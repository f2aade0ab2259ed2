import Cryptography
import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// Stores a request's bytes as a file, a chunk in each transaction. The last transaction makes the file visible, so a
/// file that fits into one chunk takes only one.
struct FileUpload {
    enum Outcome {
        case stored(StoredFile)
        /// Nothing was stored, because a request with the same idempotency key has finished first.
        case repeated(firstReply: Response)
    }

    private struct Progress {
        /// False for a repeat, whose bytes are only compared.
        var storesChunks = true
        var isComplete = false
        /// A hash of the chunks before the buffer, each taken with the hash before it. Only a keyed upload has one.
        var digest: [UInt8] = []
        /// What has arrived and is not stored yet.
        var buffer: [UInt8] = []
        var size = 0
        var storedChunks = 0
        /// Nil until the first transaction.
        var renewedAt: Timestamp?

        var contentDigest: String { Digest.sha256(digest + buffer).hex }
    }

    private static let chunkSize = StoredFile.uploadChunkSize
    /// A write of up to so many bytes costs no more than an ordinary save.
    private static let maxSmallWriteBytes = 32 << 10
    /// A client that takes longer than this over a chunk has its content renewed in between.
    private static let renewalInterval = Duration.seconds(60)
    /// Without this, a trickle of bytes could keep one of the places for uploads for days.
    private static let minBytesPerSecond = 1000

    private let request: ParseRequest
    private let maxSize: Int
    private let storage: AppDataStorage
    private let limiter: UploadLimiter
    private let contentId = FileName.randomId()

    init(for request: ParseRequest, maxSize: Int, storage: AppDataStorage, limiter: UploadLimiter) {
        self.request = request
        self.maxSize = maxSize
        self.storage = storage
        self.limiter = limiter
    }

    /// It outlasts the longest wait for the client or for a webhook, so only a dead process's content expires.
    private var contentLifetime: Duration {
        .seconds(request.limits.requestSeconds) + .seconds(request.limits.webhookSeconds) + Self.renewalInterval * 10
    }

    func reply(for file: StoredFile) -> Response {
        let url = request.fileURLs.url(ofFileNamed: file.name)
        return Response(["name": .string(file.name), "url": .string(url)], status: 201, headers: [("Location", url)])
    }

    /// If a reply is stored under the request's idempotency key, this reads the body to make sure that it is the same.
    func firstReplyIfRepeated() async throws -> Response? {
        guard let keyedWrite = request.keyedWrite,
            let stored = try await storage.readReplies({ try $0.find(keyedWrite.id) })
        else { return nil }
        let contentDigest = try await limiter.admitting(userId: request.caller.userId) {
            var progress = Progress(storesChunks: false)
            try await receiveBody(&progress)
            return progress.contentDigest
        }
        return try keyedWrite.firstReply(stored, contentDigest: contentDigest)
    }

    /// - Parameter approve: Is called once all bytes have come. If it throws, nothing is kept.
    func store(as name: FileName, metadata: JSONObject, approve: (StoredFile) async throws -> Void) async throws
        -> Outcome
    {
        try await limiter.admitting(userId: request.caller.userId) {
            var progress = Progress()
            do {
                try await receiveBody(&progress)
                let file = StoredFile(
                    name: name.text, contentId: contentId, size: progress.size, chunkSize: Self.chunkSize,
                    metadata: metadata, uploaderId: request.caller.userId, createdAt: request.now)
                try await approve(file)
                try await write(progress.buffer, publishing: file, &progress)
                return .stored(file)
            } catch {
                // If this fails too, the content is removed when it expires.
                if progress.renewedAt != nil { try? await storage.removePendingContent(contentId) }
                guard let keyedWrite = request.keyedWrite, let refusal = error as? ParseError, progress.isComplete
                else {
                    throw error
                }
                return .repeated(
                    firstReply: try await keyedWrite.firstReply(
                        in: storage, contentDigest: progress.contentDigest, orThrow: refusal))
            }
        }
    }

    /// Stores all chunks but the last, which it leaves in the buffer.
    private func receiveBody(_ progress: inout Progress) async throws {
        if let reader = request.bodyReader {
            try requireNoContentEncoding()
            try requireAllowedSize(reader.length ?? 0)
            let start = request.now
            while let piece = try await reader.nextPiece() {
                try await take(piece, &progress)
                try requireMinimumSpeed(bytes: progress.size, since: start)
            }
        } else {
            try await take(try bytesOfJSONBody(), &progress)
        }
        guard progress.size > 0 else { throw ParseError(.uploadRefused, "The file is empty.") }
        progress.isComplete = true
    }

    private func take(_ piece: [UInt8], _ progress: inout Progress) async throws {
        progress.size += piece.count
        try requireAllowedSize(progress.size)
        var rest = piece[...]
        while !rest.isEmpty {
            if progress.buffer.count == Self.chunkSize {
                let chunk = exchange(&progress.buffer, with: [])
                if request.keyedWrite != nil { progress.digest = Digest.sha256(progress.digest + chunk) }
                if progress.storesChunks { try await write(chunk, &progress) }
            }
            let part = rest.prefix(Self.chunkSize - progress.buffer.count)
            progress.buffer += part
            rest = rest.dropFirst(part.count)
        }
        if let renewedAt = progress.renewedAt, request.now - renewedAt > Self.renewalInterval {
            try await write(nil, &progress)
        }
    }

    /// One transaction, which always begins or renews the content.
    private func write(_ chunk: [UInt8]?, publishing file: StoredFile? = nil, _ progress: inout Progress) async throws {
        let isFirst = progress.renewedAt == nil
        let number = progress.storedChunks
        let contentDigest = file != nil && request.keyedWrite != nil ? progress.contentDigest : nil
        let transaction: @Sendable (AppDataTables) throws -> Void = { tables in
            try tables.requireDiskSpace(for: request)
            if isFirst {
                try tables.files.beginContent(contentId, lifetime: contentLifetime)
            } else if try !tables.files.renewContent(contentId, lifetime: contentLifetime) {
                throw ParseError(.tryLater, "The upload was interrupted for too long. Send the file again.")
            }
            if let chunk { try tables.files.addChunk(chunk, number: number, contentId: contentId) }
            guard let file else { return }
            guard try tables.files.publish(file) else {
                throw ParseError(.tryLater, "Another file has the same random name. Send the file again.")
            }
            try request.keyedWrite?.store(
                reply(for: file), contentDigest: contentDigest, in: tables.replies, limits: request.limits)
        }
        if chunk?.count ?? 0 > Self.maxSmallWriteBytes {
            try await limiter.largeWrites.run(for: nil) { try await storage.write(transaction) }
        } else {
            try await storage.write(transaction)
        }
        progress.renewedAt = request.now
        if chunk != nil { progress.storedChunks += 1 }
    }

    private func bytesOfJSONBody() throws(ParseError) -> [UInt8] {
        let text = request.body["base64"]?.string
        try request.reserveMemory(3 * (text?.utf8.count ?? 0))
        guard let bytes = text.flatMap([UInt8].init(base64:)) else {
            throw ParseError(.uploadRefused, "A body that holds the keys must hold the file too, as the text base64.")
        }
        return bytes
    }

    private func requireAllowedSize(_ size: Int) throws(ParseError) {
        guard size > maxSize else { return }
        throw ParseError(.uploadRefused, "The file is past the limit of \(maxSize) bytes (maxUploadSize).", status: 413)
    }

    private func requireMinimumSpeed(bytes: Int, since start: Timestamp) throws(ParseError) {
        let allowedTime = Duration.seconds(request.limits.requestSeconds) + .seconds(bytes / Self.minBytesPerSecond)
        guard request.now - start > allowedTime else { return }
        throw ParseError(
            .uploadRefused, "The file is arriving at less than \(Self.minBytesPerSecond) bytes a second.", status: 408)
    }

    /// Storing packed bytes under the file's name would give every reader a damaged file.
    private func requireNoContentEncoding() throws(ParseError) {
        guard let encoding = request.header("content-encoding"), encoding.lowercased() != "identity" else { return }
        throw ParseError(.uploadRefused, "Send the file without the Content-Encoding \(encoding.quoted).", status: 415)
    }
}
