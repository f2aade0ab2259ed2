import CCurl
import Glibc
import ParseCore

/// A curl easy handle that carries one request at a time. Setting one up is expensive, so each is used for many.
final class Transfer {
    /// Gateways answer in a few hundred bytes, and Belfry's own replies to its commands are not much longer.
    private static let maxBodyBytes = 1 << 20

    private let easy: EasyHandle
    /// The origin, and after it the last request's path.
    private var url: [UInt8]
    private let originLength: Int
    private var headers: [Header] = []
    private var body: [UInt8] = []

    private var request: OutboundRequest?
    /// The body that curl has a copy of. The requests of a broadcast mostly have the same one, which saves copying it.
    private var postedBody: [UInt8]?
    /// When the request went on the wire; nil while it waits for a connection or a free stream.
    private(set) var sentAt: ContinuousClock.Instant?
    /// Its place among the transfers of the `MultiHandle` that has it.
    var position: Int?

    var handle: UnsafeMutableRawPointer { easy.pointer }

    init?(endpoint: Endpoint, socket: ConnectionSocket) {
        guard let easy = EasyHandle(trusting: endpoint.trustedCertificates) else { return nil }
        self.easy = easy
        url = Array(endpoint.origin.utf8)
        originLength = url.count
        setProtocolOptions(timeout: endpoint.timeout)
        setIdentity(of: endpoint)
        // An empty proxy is none. Without one, curl would search the environment anew for every request.
        if let proxy = endpoint.proxy ?? (Curl.hasProxyVariable ? nil : "") {
            curl_easy_set_text(handle, CURLOPT_PROXY, proxy)
            curl_easy_set_text(handle, CURLOPT_NOPROXY, "")
        }
        socket.attach(to: handle)
        let context = Unmanaged.passUnretained(self).toOpaque()
        curl_easy_set_pointer(handle, CURLOPT_PRIVATE, context)
        curl_easy_on_data(handle, Self.receive, context)
        if endpoint.keepsHeaders { curl_easy_on_header(handle, Self.receiveHeader, context) }
        curl_easy_on_request(handle, Self.recordSentAt, context)
    }

    static func owning(_ handle: UnsafeMutableRawPointer) -> Transfer? { object(at: curl_easy_owner(handle)) }

    func load(_ request: OutboundRequest) {
        self.request = request
        sentAt = nil
        if !headers.isEmpty || !body.isEmpty {
            headers = []
            body = []
        }
        easy.clearError()
        setURL(of: request)
        curl_easy_set_pointer(handle, CURLOPT_HTTPHEADER, request.group.headers.list)
        guard !hasPosted(request.body) else { return }
        postedBody = request.body
        if let body = request.body {
            curl_easy_set_long(handle, CURLOPT_POSTFIELDSIZE, body.count)
            curl_easy_set_pointer(handle, CURLOPT_COPYPOSTFIELDS, body)
        } else {
            curl_easy_set_long(handle, CURLOPT_HTTPGET, 1)
        }
    }

    /// The answer, if it came. curl can report an error for a request that was in fact answered.
    ///
    /// - Parameter isWhole: Whether curl reports that the whole answer came. An error status that lost its body is no
    ///   answer, because only the body says which error it is.
    func answer(isWhole: Bool = false) -> TransferResult? {
        let status = sentAt == nil ? 0 : curl_easy_status(handle)  // Until it is sent, the status is the last one's.
        let isSuccess = (200..<300).contains(status)
        guard isSuccess || (status > 200 && (isWhole || (try? JSON(parsing: body)) != nil)) else { return nil }
        let retryAfter = isSuccess ? 0 : curl_easy_retry_after(handle)
        return .answered(
            Response(status: status, headers: headers, body: body),
            retryAfter: retryAfter > 0 ? .seconds(retryAfter) : nil)
    }

    func cause(of code: CURLcode) -> String { easy.cause(of: code) }

    /// Whether the last answer came over HTTP/1.
    var usedHTTP1: Bool { curl_easy_used_http1(handle) != 0 }

    /// Since when it has been waiting for the server: for its answer, or else for a connection.
    var waitingSince: ContinuousClock.Instant? { sentAt ?? request?.group.createdAt }

    var isLoaded: Bool { request != nil }

    func unload() -> OutboundRequest? { request.take() }

    private func setURL(of request: OutboundRequest) {
        var suffix = request.pathSuffix
        url.removeLast(url.count - originLength)
        url += request.group.pathPrefix
        suffix.withUTF8 { url += $0 }
        url.append(0)
        curl_easy_set_pointer(handle, CURLOPT_URL, url)
    }

    /// Arrays compare their bytes one by one.
    private func hasPosted(_ body: [UInt8]?) -> Bool {
        guard let body, let postedBody, body.count == postedBody.count else { return false }
        return memcmp(body, postedBody, body.count) == 0
    }

    private func setProtocolOptions(timeout: Duration) {
        easy.set([
            (CURLOPT_HTTP_VERSION, Int(CURL_HTTP_VERSION_2TLS)),
            (CURLOPT_PIPEWAIT, 1),  // Wait to share the one connection rather than open another.
            (CURLOPT_CONNECTTIMEOUT_MS, Int(timeout.milliseconds)),
            (CURLOPT_DNS_CACHE_TIMEOUT, 0),  // Apple asks for a fresh look-up for each connection.
            (CURLOPT_MAXAGE_CONN, 24 * 3600),  // It also asks that connections be kept, even when idle.
            (CURLOPT_UPLOAD_BUFFERSIZE, 16 << 10),  // The least that curl takes; there may be a thousand of these.
        ])
    }

    private func setIdentity(of endpoint: Endpoint) {
        if let (certificate, key) = endpoint.clientIdentity {
            curl_easy_set_blob(handle, CURLOPT_SSLCERT_BLOB, certificate, certificate.count)
            curl_easy_set_blob(handle, CURLOPT_SSLKEY_BLOB, key, key.count)
        }
    }

    private static let receive: curl_write_callback = { bytes, _, count, transfer in
        guard let transfer: Transfer = object(at: transfer), transfer.body.count < maxBodyBytes else { return 0 }
        transfer.body += UnsafeRawBufferPointer(start: bytes, count: count)
        return count
    }

    private static let receiveHeader: curl_write_callback = { bytes, _, count, transfer in
        let line = String(decoding: UnsafeRawBufferPointer(start: bytes, count: count), as: UTF8.self)
        let parts = line.splitBytes(at: ":", maxSplits: 1)
        if parts.count == 2 {
            (object(at: transfer) as Transfer?)?.headers.append((parts[0].lowercased(), parts[1].trimmed))
        }
        return count
    }

    private static let recordSentAt: curl_prereq_callback = { transfer, _, _, _, _ in
        (object(at: transfer) as Transfer?)?.sentAt = .now
        return CURL_PREREQFUNC_OK
    }
}
