import HTTP
import ParseCore
import Platform
import Runtime

/// Another server that speaks Parse, to which requests are passed on.
package final class Remote: Sendable {
    /// Headers that describe the caller's body or shape the reply to it. They do not fit a call that Belfry composes.
    private static let contentHeaders: Set = [
        "content-type", "content-length", "content-encoding", "content-range", "content-md5", "content-digest",
        "repr-digest", "digest", "expect", "accept", "accept-charset", "accept-encoding", "range", "if-range",
        "if-match", "if-none-match", "if-modified-since", "if-unmodified-since",
    ]

    let limits: Limits
    /// How messages name it, such as "The upstream".
    package let name: String
    /// How the metrics name it, such as "upstream".
    let metricLabel: String
    private let address: RemoteAddress
    private let network: NetworkPolicy
    private let client: WebClient
    private let callsInFlight = Locked(0)

    init(_ address: RemoteAddress, name: String, metricLabel: String, settings: Settings, client: WebClient) {
        self.address = address
        self.name = name
        self.metricLabel = metricLabel
        self.client = client
        network = settings.network
        limits = settings.limits
    }

    /// What a call throws for a 500, which may or may not be an outage.
    var internalFailure: ParseError {
        ParseError(.tryLater, "\(name) is not available: it answered with the status 500.")
    }

    /// Returns a path as an item of a batch to this server must give it.
    package func itemPath(_ path: [String]) -> String { address.mountPath + Self.percentEncoded(path) }

    /// Passes the body on as it is, and relays the reply. The path is rebuilt from its segments, so that the
    /// other server cannot interpret it differently than Belfry did.
    package func forward(_ request: Request, path: [String]) async throws -> Response {
        let rawQuery = request.target.drop { $0 != UInt8(ascii: "?") }
        let query = rawQuery.map { byte in
            let needsEscape = byte > 0x7E || byte == UInt8(ascii: "#")
            return needsEscape ? Self.escape(byte) : String(Unicode.Scalar(byte))
        }
        let url = address.url + Self.percentEncoded(path) + query.joined()
        return try await awaitingReply(timeoutSeconds: limits.upstreamSeconds) {
            try await client.forward(
                request, to: url, headers: headers(for: request),
                timeout: .seconds(limits.upstreamSeconds))
        }
    }

    /// Makes a call that Belfry composes, with a caller's credentials in the form in which that caller gave them.
    package func call(
        _ method: String, _ path: [String], _ body: JSONObject = [:], as request: ParseRequest,
        adding extraHeaders: [Header] = [], timeoutSeconds: Int? = nil
    )
        async throws -> (status: Int, json: JSON)
    {
        try request.requireNoKeyFromWrongAddress()
        // If `requestId` is nil, this server has already deduplicated the request, so the header is not passed on.
        let headers = headers(for: request.original).endToEnd.filter { header in
            !Self.contentHeaders.contains(header.name) && header.name != KeyedWrite.batchPartHeader
                && (header.name != "x-parse-request-id" || request.requestId != nil)
        }
        return try await call(
            method, path, body, headers: headers + extraHeaders, bodyKeys: request.credentials.bodyKeys,
            timeoutSeconds: timeoutSeconds
        )
    }

    /// A reply that is not JSON, or says that the server has failed, counts as an outage.
    func call(
        _ method: String, _ path: [String], _ body: JSONObject, headers: [Header], bodyKeys: JSONObject = [:],
        timeoutSeconds: Int?
    ) async throws -> (status: Int, json: JSON) {
        let timeoutSeconds = min(timeoutSeconds ?? .max, limits.upstreamSeconds)
        let isPlainGet = method == "GET" && body.isEmpty && bodyKeys.isEmpty
        let fields = body.merging(bodyKeys).merging(method == "POST" ? [:] : ["_method": .string(method)])
        let reply = try await awaitingReply(timeoutSeconds: timeoutSeconds) {
            try await client.send(
                isPlainGet ? "GET" : "POST", to: address.url + Self.percentEncoded(path),
                headers: headers + [("Content-Type", "application/json")],
                body: isPlainGet ? [] : JSON.object(fields).bytes, timeout: .seconds(timeoutSeconds),
                maxReplyBytes: limits.batchReplyBytes)
        }
        guard reply.status != 500 else {
            Log.recurring(.warn, internalFailure.message)
            throw internalFailure
        }
        guard reply.status < 500, reply.status != 429, let json = try? JSON(parsing: reply.body) else {
            let detail = reply.status < 429 ? ", and not in JSON" : ""
            throw outage("it answered with the status \(reply.status)\(detail)")
        }
        return (reply.status, json)
    }

    /// If both the caller and the service are on this host, the service sees a loopback address either way. Such a
    /// request gets no forwarding headers, so that the service needs no `trustProxy` for it.
    private func headers(for request: Request) -> [Header] {
        address.isServiceOnThisHost && request.peer.isLoopback && !request.isForwarded
            ? request.headers : network.forwardingHeaders(for: request)
    }

    /// Caps the calls that wait at once. Each holds two connections, and Belfry's own routes need some too.
    private func awaitingReply(timeoutSeconds: Int, _ send: () async throws -> Response) async throws -> Response {
        let callCount = callsInFlight.withLock { count in
            count += 1
            return count
        }
        defer { callsInFlight.withLock { $0 -= 1 } }
        guard callCount <= limits.upstreamRequests else {
            throw outage("too many requests are waiting for it (limits.upstreamRequests)")
        }
        do {
            return try await send()
        } catch let failure as WebClient.Failure {
            guard failure.kind != .tooLarge else {
                throw ParseError.pastLimit(
                    "The size in bytes of the reply from \(name.lowercased())", limits.batchReplyBytes,
                    "batchReplyBytes")
            }
            let timeout =
                "\(timeoutSeconds) s" + (timeoutSeconds == limits.upstreamSeconds ? " (limits.upstreamSeconds)" : "")
            throw outage(failure.kind.publicDescription(timeout: timeout), detail: failure.description)
        }
    }

    private func outage(_ cause: String, detail: String? = nil) -> ParseError {
        Log.recurring(.warn, "\(name) is not available: \(detail ?? cause).")
        return ParseError(.tryLater, "\(name) is not available: \(cause).")
    }

    private static func percentEncoded(_ path: [String]) -> String {
        path.map { "/" + $0.percentEncoded(keeping: "!$&'()*+,;=:@") }.joined()
    }

    private static func escape(_ byte: UInt8) -> String {
        (byte < 0x10 ? "%0" : "%") + String(byte, radix: 16, uppercase: true)
    }
}
