import Objects
import ParseAPI
import ParseCore
import Storage

/// The calls to the webhooks on `@File`. They are told about a file, but are not sent its bytes.
struct FileTriggers {
    let webhooks: ClassTriggers

    /// Throws an error with `code` if the webhook refuses, or cannot be asked.
    func ask(
        _ trigger: Trigger, about file: StoredFile, tags: JSONObject? = nil, for request: ParseRequest,
        refusingWith code: ParseError.Code
    ) async throws {
        do {
            try await call(trigger, about: file, tags: tags, for: request)
        } catch let error as ParseError where error.code == .scriptFailed {
            throw ParseError(code, error.message, status: error.status)
        }
    }

    /// What has been done stands whatever the webhook says, and `Webhooks` logs a failure to reach it.
    func tell(_ trigger: Trigger, about file: StoredFile, tags: JSONObject? = nil, for request: ParseRequest) async {
        try? await call(trigger, about: file, tags: tags, for: request)
    }

    private func call(_ trigger: Trigger, about file: StoredFile, tags: JSONObject?, for request: ParseRequest)
        async throws
    {
        guard webhooks.has(trigger) else { return }
        var body: JSONObject = [
            "file": JSON(fileNamed: file.name).withFileURLs(request.fileURLs.url(ofFileNamed:)),
            "fileSize": JSON(file.size), "metadata": .object(file.metadata),
        ]
        body["tags"] = tags.map(JSON.object)
        _ = try await webhooks.ask(trigger, body, for: request)
    }
}
