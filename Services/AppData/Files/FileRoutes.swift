import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// Uploading and deleting a file. Downloads need no keys, and so are not routes.
struct FileRoutes {
    let storage: AppDataStorage
    let settings: FileSettings
    private let uploads = UploadLimiter()

    init(storage: AppDataStorage, settings: FileSettings) {
        self.storage = storage
        self.settings = settings
    }

    var routes: [Route] {
        [
            Route("POST", "files/*name", .anyone) { try await $0.answeredOnce(by: upload) }
                .acceptingIdempotencyKey
                .takingBytes(orBody: ["base64", AcceptedKey("fileData", holding: .object(["metadata", "tags"]))]),
            Route("DELETE", "files/*name", .master, respond: delete).outsideBatches,
        ]
    }

    /// All that can be checked without the body comes first, so that a refused client need not send it.
    private func upload(_ request: ParseRequest) async throws -> Response {
        let upload = FileUpload(for: request, maxSize: settings.maxUploadSize, storage: storage, limiter: uploads)
        if let first = try await upload.firstReplyIfRepeated() { return first }
        let name = try FileName(requested: request.pathParameter, contentType: request.contentType)
        if let caller = request.restrictedCaller { try settings.requirePermission(for: caller, toUpload: name) }
        let metadata = try Self.fileData("metadata", of: request)
        let tags = try Self.fileData("tags", of: request)
        let triggers = try await triggers()
        let outcome = try await upload.store(as: name, metadata: metadata) { file in
            try await triggers.ask(.beforeSave, about: file, tags: tags, for: request, refusingWith: .uploadRefused)
        }
        switch outcome {
        case .stored(let file):
            await triggers.tell(.afterSave, about: file, tags: tags, for: request)
            return upload.reply(for: file)
        case .repeated(let firstReply):
            return firstReply
        }
    }

    private func delete(_ request: ParseRequest) async throws -> Response {
        let name = request.pathParameter
        let missing = ParseError(.fileNotDeleted, "There is no file named \(name.quoted).")
        guard let file = try await storage.read({ try $0.files.file(named: name) }) else { throw missing }
        let triggers = try await triggers()
        try await triggers.ask(.beforeDelete, about: file, for: request, refusingWith: .fileNotDeleted)
        guard try await storage.deleteFile(named: name) else { throw missing }
        await triggers.tell(.afterDelete, about: file, for: request)
        return Response(status: 200)
    }

    private func triggers() async throws -> FileTriggers {
        FileTriggers(webhooks: try await storage.readObjects { try ClassTriggers(on: .file, in: $0) })
    }

    /// The JavaScript SDK sends `metadata` and `tags` in a JSON body, or else as headers beside the bytes.
    private static func fileData(_ key: String, of request: ParseRequest) throws -> JSONObject {
        let limits = request.limits
        let fromHeader = try request.header("x-parse-file-\(key)").map {
            try limits.json(from: Array($0.utf8), subject: "The file's \(key)")
        }
        guard let value = request.body["fileData"]?[key]?.nonNull ?? fromHeader else { return [:] }
        guard let object = value.objectOrEmptyList else {
            throw ParseError(.invalidJSON, "The file's \(key) must be an object.")
        }
        guard value.bytes.count <= limits.objectBytes else {
            throw ParseError.pastLimit("The size of the file's \(key)", limits.objectBytes, "objectBytes")
        }
        return object
    }
}
