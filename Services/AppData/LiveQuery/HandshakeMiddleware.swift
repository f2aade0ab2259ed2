import HTTP
import ParseAPI
import ParseCore

/// Accepts the handshakes of WebSockets. The keys come later, inside the socket.
struct HandshakeMiddleware: Middleware {
    let context: LiveQueryContext

    func handle(_ request: Request, target: Target, label: inout RequestLabel) throws(ParseError) -> MiddlewareResult {
        // Apps are given the mount point or the server's root, and a proxy may add a path of its own.
        guard request.isWebSocketUpgrade, context.server.settings.pathUnderMount(target.segments)?.isEmpty != false
        else { return .next }
        label = .webSocket
        let limit = context.settings.maxConnections
        guard let slot = context.metrics.takeConnectionSlot(limit: limit) else {
            throw ParseError(
                .tryLater, "The number of open sockets is at the limit of \(limit) (liveQuery.maxConnections).")
        }
        let response = Response.upgrading(request, limits: context.settings.socketLimits) { socket in
            await LiveConnection(on: socket, handshake: request, context: context).run()
            withExtendedLifetime(slot) {}
        }
        return .respond(response)
    }
}
