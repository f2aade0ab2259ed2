import Foundation
internal import ParseCore

/// Makes requests to the server, and tells its refusals from failures that may pass.
struct Server: Sendable {
    let configuration: Belfry.Configuration
    let installationID: String

    /// - Parameter path: Its segments, which are escaped here.
    func request(_ method: String, _ path: [String], body: JSON? = nil, session: Session? = nil) throws
        -> TransportRequest
    {
        var headers = [
            "X-Parse-Application-Id": configuration.applicationID, "X-Parse-Installation-Id": installationID,
            "Content-Type": "application/json",
        ]
        headers["X-Parse-Client-Key"] = configuration.clientKey
        headers["X-Parse-Session-Token"] = session?.token
        headers["X-Parse-App-Display-Version"] = Bundle.main.infoDictionary?["CFBundleShortVersionString"] as? String
        return TransportRequest(
            method: method, url: try configuration.url(path), headers: headers, body: body.map { Data($0.bytes) })
    }

    func send(_ request: TransportRequest, progress: @escaping @Sendable (Double) -> Void = { _ in }) async throws
        -> JSON
    {
        try Self.reply(in: try await response(to: request, progress: progress))
    }

    func response(to request: TransportRequest, progress: @escaping @Sendable (Double) -> Void = { _ in })
        async throws -> TransportResponse
    {
        do {
            return try await configuration.transport.send(request, progress: progress)
        } catch {
            try Task.checkCancellation()
            throw BelfryError(.unavailable, "The server could not be reached: \(error)")
        }
    }

    static func reply(in response: TransportResponse) throws -> JSON {
        do {
            return try body(of: response)
        } catch var error as BelfryError {
            error.retryAfter = response.header("Retry-After").flatMap { Int($0) }.map { min(max($0, 0), 3600) }
            throw error
        }
    }

    /// Only a 4xx with one of Parse's codes is a refusal, and a request that is too large for a proxy. Anything else
    /// may come from a proxy's passing trouble, or from wrong keys.
    private static func body(of response: TransportResponse) throws -> JSON {
        let json = try? JSON(parsing: Array(response.body))
        if [413, 414, 431].contains(response.status), json?["code"] == nil {
            throw BelfryError(.refused, "The request is too large for the server or its proxy (\(response.status)).")
        }
        guard let json, json.object != nil else {
            throw BelfryError(.unavailable, "The reply, with status \(response.status), is not from a Belfry server.")
        }
        if (200..<300).contains(response.status) { return json }
        let message = json["error"]?.string ?? "The server answered with status \(response.status)."
        guard let code = json["code"]?.int, json["error"]?.string != nil else {
            throw BelfryError(.unavailable, message)
        }
        let isFinal = (400..<500).contains(response.status) && ![401, 407, 408, 429].contains(response.status)
        // Any 404 but a missing object's means that the URL is wrong, or that the server lacks the service for now.
        let isUnknownRoute = response.status == 404 && code != ParseError.Code.objectNotFound.rawValue
        throw isFinal && !isUnknownRoute ? refusal(message, code: code) : BelfryError(.unavailable, message, code: code)
    }

    static func refusal(_ message: String, code: Int) -> BelfryError {
        switch ParseError.Code(rawValue: code) {
        case .invalidSession: BelfryError(.notLoggedIn, message, code: code)
        case .internalError, .tryLater: BelfryError(.unavailable, message, code: code)
        default: BelfryError(.refused, message, code: code)
        }
    }

    static let malformedReply = BelfryError(.unavailable, "The reply lacks what a Belfry server would have sent.")
}

extension TransportResponse {
    func header(_ name: String) -> String? { headers.first { $0.key.lowercased() == name.lowercased() }?.value }
}

extension Belfry.Configuration {
    func url(_ path: [String]) throws -> URL {
        if let segment = path.first(where: { ["", ".", ".."].contains($0) }) {
            throw BelfryError(.invalidInput, "\(segment.quoted) cannot be used as a name or an id.")
        }
        let base = serverURL.absoluteString
        let text = (base.hasSuffix("/") ? base : base + "/") + path.map { $0.percentEncoded() }.joined(separator: "/")
        guard let url = URL(string: text) else { throw BelfryError(.invalidInput, "serverURL cannot take a path.") }
        return url
    }

    func fileURL(named name: String) -> URL? { try? url(["files", applicationID, name]) }

    var timestamp: Timestamp { Timestamp(seconds: now().timeIntervalSince1970) ?? .now }
}
