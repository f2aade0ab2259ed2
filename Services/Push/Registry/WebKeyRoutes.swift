import HTTP
import ParseAPI
import ParseCore

/// `GET /push/web-key`, which gives any client the public key that a page subscribes with.
struct WebKeyRoutes {
    /// In base64url. Nil if Web Push is not set up.
    let publicKey: String?

    var routes: [Route] { [Route("GET", "push/web-key", .anyone, respond: key).ignoringSession] }

    private func key(_ request: ParseRequest) async throws -> Response {
        guard let publicKey else {
            throw ParseError(.objectNotFound, "Web Push is not set up on this server. It needs the setting push.web.")
        }
        return Response(["publicKey": .string(publicKey)])
    }
}
