import HTTP
import ParseAPI
import ParseCore

/// The items of a batch that are another server's. They go there together, with the caller's credentials.
struct RemoteBatchItems: Sendable {
    let remote: Remote
    let items: [ParseRequest]

    /// For a batch whose items are all that server's. Returns its reply, whatever that is.
    func reply(to batch: ParseRequest) async throws -> Response {
        let (status, json) = try await send(batch)
        return Response(json, status: status)
    }

    /// For a batch that has other items too. If the whole call fails, each item gets the error, since the other items have
    /// been applied, and after a 5xx SDKs would send those again.
    func results(for batch: ParseRequest) async -> [ItemResult] {
        do {
            let (status, json) = try await send(batch)
            guard let entries = json.array, status == 200 else { return items.map { _ in Self.failure(json) } }
            guard entries.count == items.count else {
                throw ParseError(
                    .internalError, "\(remote.name) answered \(items.count) items with \(entries.count) results.")
            }
            return entries.map { entry in
                entry["success"].map { .success(Response($0)) } ?? Self.failure(entry["error"] ?? [:])
            }
        } catch {
            return items.map { _ in .failure(ParseError(presenting: error)) }
        }
    }

    private func send(_ batch: ParseRequest) async throws -> (status: Int, json: JSON) {
        let entries: [JSON] = items.map {
            ["method": .string($0.method), "path": .string(remote.itemPath($0.path)), "body": .object($0.body)]
        }
        let body = batch.body.merging(["requests": .array(entries)])
        let headers = items.first?.keyedWrite.map { [$0.headerOfBatchPart] } ?? []
        return try await remote.call("POST", ["batch"], body, as: batch, adding: headers)
    }

    /// The error as it was given, but always with a code: without one, Android's save hangs.
    private static func failure(_ error: JSON) -> ItemResult {
        let message = error["error"]?.string ?? "This item was refused."
        guard error["code"]?.int != nil else { return .failure(ParseError(.forbidden, message)) }
        return .success(Response(error, status: 400))
    }
}
