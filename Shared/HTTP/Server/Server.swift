import CMicrohttpd
import Glibc
import ParseModel
import Platform

package protocol Responder: Sendable {
    func respond(to request: Request) async -> Response
    /// For a request that the server itself turns away.
    func respond(refusing error: ParseError) -> Response
}

/// An HTTP/1.1 server on libmicrohttpd, whose threads do the reading and writing.
package final class Server: @unchecked Sendable {  // `daemon` is set in `init`, and then only used to stop.
    /// Longer than a reverse proxy usually keeps an idle connection, so that the proxy is the one to close it.
    private static let idleSeconds = 75
    /// Room beside the longest URL. What outgrows both gets libmicrohttpd's own 414 or 431, which is not JSON.
    private static let headerBytes = 64 << 10

    private let listener: Listener
    private let limits: Limits
    private let responder: any Responder
    private let connections = ConnectionTable()
    private let bodyBudget: Locked<Int>
    private let activity = Locked((requests: 0, isDraining: false))
    private var daemon: OpaquePointer?
    private var watchdog: Task<Void, Never>?

    /// Starts serving. The server keeps itself alive until `stop`.
    package init(listener: Listener, limits: Limits, responder: any Responder) throws(SystemError) {
        (self.listener, self.limits, self.responder) = (listener, limits, responder)
        bodyBudget = Locked(8 * limits.bodyBytes)
        var options = MHD_ServerOptions()
        options.listener = listener.socket
        options.threads = UInt32(min(max(CurrentProcess.coreCount / 2, 1), 8))
        options.connection_limit = UInt32(
            clamping: min(limits.connections, CurrentProcess.raiseOpenFileLimit() * 9 / 10))
        options.idle_seconds = UInt32(Self.idleSeconds)
        options.connection_memory = limits.urlBytes + Self.headerBytes
        options.context = Unmanaged.passRetained(self).toOpaque()
        Self.setCallbacks(in: &options)
        daemon = MHD_start_server(options)
        guard daemon != nil else { throw SystemError("Cannot start the HTTP server") }
        watchdog = Task { [connections] in
            while (try? await Task.sleep(for: .seconds(1))) != nil { connections.cutOverdue() }
        }
    }

    /// Takes no more requests, and waits up to `patience` for those under way.
    package func stop(patience: Duration) async {
        activity.withLock { $0.isDraining = true }
        MHD_quiesce_daemon(daemon)
        listener.refuseNewConnections()
        let deadline = ContinuousClock.now + patience
        while activity.current.requests > 0 {
            // libmicrohttpd aborts if it is stopped while a request is suspended; better to leave it running.
            guard ContinuousClock.now < deadline else { return }
            try? await Task.sleep(for: .milliseconds(5))
        }
        watchdog?.cancel()
        MHD_stop_daemon(daemon)
        Unmanaged.passUnretained(self).release()
    }

    private static func setCallbacks(in options: inout MHD_ServerOptions) {
        options.on_connection = { server, handle, slot, event in
            guard let server: Server = object(at: server) else { return }
            if event == MHD_CONNECTION_STARTED {
                slot?.pointee = Unmanaged.passUnretained(server.open(handle)).toOpaque()
            } else if let connection: ConnectionTable.Connection = object(at: slot?.pointee) {
                server.connections.remove(connection)
            }
        }
        options.on_request_line = { server, target, handle in
            guard let server: Server = object(at: server), let target,
                let connection: ConnectionTable.Connection = object(at: MHD_connection_context(handle))
            else { return nil }
            connection.allow(seconds: server.limits.requestSeconds)
            let bytes = Array(UnsafeRawBufferPointer(start: target, count: strlen(target)))
            return Unmanaged.passRetained(Exchange(handle: handle, connection: connection, target: bytes)).toOpaque()
        }
        options.on_request = { server, _, _, method, _, data, size, slot in
            guard let server: Server = object(at: server), let exchange: Exchange = object(at: slot?.pointee),
                let method, let size
            else { return MHD_RESULT_NO }
            defer { size.pointee = 0 }
            return server.advance(
                exchange, method: method, data: UnsafeRawBufferPointer(start: data, count: size.pointee))
        }
        options.on_request_end = { server, _, slot, _ in
            guard let server: Server = object(at: server), let exchange = slot?.pointee.take() else { return }
            server.finish(Unmanaged<Exchange>.fromOpaque(exchange).takeRetainedValue())
        }
    }

    private func open(_ handle: OpaquePointer?) -> ConnectionTable.Connection {
        let peer = IPAddress(socketAddress: MHD_connection_peer(handle))
        let connection = ConnectionTable.Connection(socket: MHD_connection_socket(handle), peer: peer)
        connection.allow(seconds: limits.requestSeconds)
        connections.add(connection)
        return connection
    }

    /// Called for the headers, for each piece of the body, at the body's end, and again after a suspension.
    private func advance(_ exchange: Exchange, method: UnsafePointer<CChar>, data: UnsafeRawBufferPointer) -> MHD_Result
    {
        if exchange.incoming == nil {
            let incoming = IncomingRequest(exchange.readHead(method: String(cString: method)), limits: limits)
            exchange.incoming = incoming
            exchange.isAdmitted = admit()
            guard incoming.isRefusedUnread else { return MHD_RESULT_YES }
        } else if !data.isEmpty {
            exchange.incoming?.append(data, reservingFrom: bodyBudget)
            return MHD_RESULT_YES
        }
        if let refusal = exchange.incoming?.refusal { return refuse(exchange, refusal) }
        guard exchange.isAdmitted else { return refuse(exchange, ParseError(.tryLater, "The server is stopping.")) }
        if !exchange.isStarted, let request = exchange.incoming?.request { start(request, for: exchange) }
        return exchange.sendResponseOrSuspend()
    }

    /// A request is under way from its headers on, so a stop waits for a body that is still arriving.
    private func admit() -> Bool {
        activity.withLock { activity in
            if !activity.isDraining { activity.requests += 1 }
            return !activity.isDraining
        }
    }

    /// Starting on this thread saves two hand-overs, but parsing a large body here would hold up other connections.
    private func start(_ request: Request, for exchange: Exchange) {
        exchange.isStarted = true
        exchange.connection.allow(seconds: nil)
        let work: @Sendable () async -> Void = { [responder] in
            exchange.complete(with: await responder.respond(to: request))
        }
        if request.body.count > IncomingRequest.smallBody || request.header("content-encoding") != nil {
            Task(operation: work)
        } else {
            Task.immediate(operation: work)
        }
    }

    private func refuse(_ exchange: Exchange, _ error: ParseError) -> MHD_Result {
        var response = responder.respond(refusing: error)
        response.headers.append(("Connection", "close"))
        return exchange.send(response)
    }

    private func finish(_ exchange: Exchange) {
        exchange.connection.allow(seconds: Self.idleSeconds)
        if let reserved = exchange.incoming?.reservedBytes, reserved > 0 { bodyBudget.withLock { $0 += reserved } }
        if exchange.isAdmitted { activity.withLock { $0.requests -= 1 } }
    }
}

func object<Object: AnyObject>(at pointer: UnsafeRawPointer?) -> Object? {
    pointer.map { Unmanaged<Object>.fromOpaque($0).takeUnretainedValue() }
}
