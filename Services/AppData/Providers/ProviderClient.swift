import HTTP
import ParseCore
import Platform
import Runtime

/// Asks the providers' servers. Any client can cause such a call, so their number and size are bounded.
final class ProviderClient: Sendable {
    private static let maxCalls = 100
    private static let maxReplyBytes = 256 << 10
    private static let timeout = Duration.seconds(10)

    private let web: WebClient
    private let callCount = Locked(0)

    init(web: WebClient) { self.web = web }

    /// Returns nil if the provider refuses the request, and throws if it gives no answer that can be used.
    func get(_ url: String) async throws -> JSON? {
        let count = callCount.withLock { count in
            count += 1
            return count
        }
        defer { callCount.withLock { $0 -= 1 } }
        guard count <= Self.maxCalls else { throw Self.failure("too many calls to it are under way") }
        let reply: Response
        do {
            reply = try await web.send(
                "GET", to: url, headers: [], body: [], timeout: Self.timeout, maxReplyBytes: Self.maxReplyBytes)
        } catch {
            throw Self.failure(error.description)
        }
        if (400..<500).contains(reply.status), reply.status != 429 { return nil }
        guard reply.status == 200, let json = try? JSON(parsing: reply.body) else {
            throw Self.failure("it answered with the status \(reply.status), and no JSON that can be used")
        }
        return json
    }

    /// The cause goes to the log only.
    static func failure(_ cause: String) -> ParseError {
        Log.recurring(.warn, "A log-in provider could not be asked: \(cause)")
        return ParseError(.tryLater, "The log-in provider could not be asked. Try again later.")
    }
}
