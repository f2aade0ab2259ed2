import HTTP
import ParseCore
import Runtime

/// The setting `push.expo`.
struct ExpoCredential: Sendable {
    static let sendPath = "/--/api/v2/push/send"
    /// What Expo recommends.
    static let defaultReceiptDelay = Duration.seconds(15 * 60)

    private static let receiptsPath = "/--/api/v2/push/getReceipts"
    /// Expo's limit for a project.
    private static let defaultRatePerSecond: Double = 600
    /// The last three tune Parse Server's library for Expo, and change nothing that is sent.
    private static let keys: Set = [
        "accessToken", "ratePerSecond", "receiptDelayMs", "maxConcurrentRequests", "retryMinTimeout", "useFcmV1",
    ]

    let name: String
    let endpoint: Endpoint
    let ratePerSecond: Double
    let receiptDelay: Duration
    private let accessToken: String?

    init(_ entry: Setting, reader: inout CredentialReader) throws {
        guard entry.json.object != nil else { throw entry.invalid(expected: "an object, which may be empty") }
        name = entry.name
        reader.noteKeys(of: entry, besides: Self.keys, ignoring: ["connections"])
        accessToken = try entry.nonEmpty("accessToken").map { setting in
            let token = try setting.text().trimmed
            guard HeaderList.isSafe(token) else { throw setting.invalid(expected: "one line of text") }
            return token
        }
        let origin = try entry["url"].map(CredentialReader.origin) ?? "https://exp.host"
        var endpoint = try reader.endpoint(of: entry, origin: origin)
        // Expo asks for few requests at a time, and its own library makes this many.
        endpoint.maxInFlight = 6
        endpoint.maxHTTP1Connections = 6
        self.endpoint = endpoint
        ratePerSecond = try entry["ratePerSecond"]?.number(in: 1...1e6) ?? Self.defaultRatePerSecond
        let delay = try entry["receiptDelayMs"]?.integer(in: 100...3_600_000)
        receiptDelay = delay.map { .milliseconds($0) } ?? Self.defaultReceiptDelay
    }

    var hasAccessToken: Bool { accessToken != nil }

    var headers: [Header] {
        let authorization: [Header] = accessToken.map { [("authorization", "Bearer \($0)")] } ?? []
        return [("content-type", "application/json")] + authorization
    }

    /// The receipts that are ready, by their tickets.
    func receipts(of tickets: [String], over connection: HTTP2Connection) async -> Result<JSONObject, SendResult> {
        let body: JSON = ["ids": .array(tickets.map(JSON.string))]
        switch await connection.send(path: Self.receiptsPath, headers: headers, body: body.bytes) {
        case .answered(let answer, let retryAfter):
            let response = ExpoResponse(status: answer.status, body: answer.body, retryAfter: retryAfter)
            return response.data?.object.map { .success($0) } ?? .failure(response.failure(credential: name))
        case .failed(let failure, let cause): return .failure(SendResult(failure, cause: cause, credential: name))
        case .withdrawn: return .failure(.withdrawn)
        }
    }
}
