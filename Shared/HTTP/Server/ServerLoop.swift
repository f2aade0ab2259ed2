import ParseCore
import Platform

/// One thread's share of the connections: it accepts them, reads and writes, and hands requests to the responder.
final class ServerLoop {
    enum Message: Sendable {
        case event(ClientLink.Event, socket: Int32, serial: Int)
        case stop(by: ContinuousClock.Instant, acknowledge: @Sendable () -> Void)
    }

    /// All loops share these. They are separate so that clients which do not read cannot keep requests out.
    struct Budgets: Sendable {
        let requests: MemoryBudget
        let replies: MemoryBudget
    }

    private static let sweepInterval = Duration.milliseconds(500)

    let limits: Limits
    let responder: any Responder
    let budgets: Budgets
    var writer: ResponseWriter
    /// When the loop last woke. Connections use it to save reading the clock.
    private(set) var now = ContinuousClock.now

    private let listener: Listener
    private let mailbox: Mailbox<Message>
    private let capacity: Int
    private var connections: [Int32: Connection] = [:]
    private var lastSerial = 0
    private var stopDeadline: ContinuousClock.Instant?
    private var isAccepting = false
    private var nextSweep = ContinuousClock.now

    var poller: Poller { mailbox.poller }
    /// Whether there is a `stopDeadline`. Every request asks this, and an optional instant is slow to read.
    private(set) var isDraining = false

    init(
        listener: Listener, responder: any Responder, mailbox: Mailbox<Message>, limits: Limits, capacity: Int,
        budgets: Budgets
    ) {
        self.listener = listener
        self.responder = responder
        self.mailbox = mailbox
        self.limits = limits
        self.capacity = capacity
        self.budgets = budgets
        writer = ResponseWriter(commonHeaders: responder.commonHeaders)
    }

    func run() {
        var buffer = [UInt8](repeating: 0, count: 64 << 10)
        setAccepting(true)
        defer { forEachConnection { $0.close() } }
        while true {
            if now >= nextSweep { sweep() }
            mailbox.deliver(to: receive)
            if let stopDeadline, now > stopDeadline || !connections.values.contains(where: \.isBusy) { return }
            let events = mailbox.waitForSockets(upTo: Self.sweepInterval)
            now = .now
            for (socket, events) in events {
                if socket == listener.socket {
                    accept()
                } else {
                    withConnection(socket) { $0.handle(events, buffer: &buffer) }
                }
            }
        }
    }

    /// Hands a request to the responder. Starting on this thread saves two thread switches, but parsing a large or
    /// compressed body here would hold up other connections.
    ///
    /// Even a response that is ready goes through the mailbox, because sending several responses together is a third
    /// faster.
    func dispatch(_ request: Request, from client: ClientLink) {
        if request.body.count > Connection.maxSmallBodyBytes || request.header("content-encoding") != nil {
            Task { [responder] in client.post(.response(await responder.answer(request).response)) }
            return
        }
        switch responder.answer(request) {
        case .ready(let response): client.post(.response(response))
        case .later(let work): Task.immediate { client.post(.response(await work())) }
        }
    }

    /// Passes a stream's pieces on until it ends or the task is cancelled. After each it waits for `room`.
    func relay(
        _ stream: @escaping @Sendable (Response.Send) async throws -> Void, to client: ClientLink, room: Wakeup
    ) -> Task<Void, Never> {
        Task {
            do {
                try await stream { piece in
                    client.post(.piece(piece))
                    await room.wait()
                    try Task.checkCancellation()
                }
                client.post(.end(isWhole: true))
            } catch {
                client.post(.end(isWhole: false))
            }
        }
    }

    /// Reserves memory for a reply that its client has yet to read. It is too late to refuse the request, so if there
    /// is no room, the clients that have read nothing for longest are disconnected. A reply counts for at most
    /// `limits.bodyBytes`, so that one huge reply cannot disconnect all the others.
    func reserveMemory(forReplyOf size: Int) -> MemoryBudget.Reservation {
        let reservation = MemoryBudget.Reservation(on: budgets.replies)
        while !reservation.grow(by: min(size, limits.bodyBytes)), let socket = slowestReader() {
            withConnection(socket) { $0.close() }
        }
        return reservation
    }

    private func slowestReader() -> Int32? {
        connections.compactMap { socket, connection in connection.replyDeadline.map { ($0, socket) } }.min(by: <)?.1
    }

    private func receive(_ message: Message) {
        switch message {
        case .event(let event, let socket, let serial) where connections[socket]?.link.serial == serial:
            withConnection(socket) { $0.handle(event) }
        case .event(.watchDisconnect(let onDisconnect), _, _): onDisconnect()  // The connection has already closed.
        case .event: break
        case .stop(let time, let acknowledge):
            stopDeadline = stopDeadline ?? time
            isDraining = true
            setAccepting(false)
            forEachConnection { $0.endStreamIfEndless() }
            acknowledge()
        }
    }

    private func accept() {
        for _ in 0..<64 {
            guard connections.count < capacity else { return setAccepting(false) }
            // If the process is out of descriptors, the next sweep tries again.
            guard let socket = Socket(acceptingFrom: listener) else {
                return setAccepting(isAccepting && Socket.wouldBlock)
            }
            lastSerial += 1
            if poller.add(socket.handle) {
                let link = ClientLink(mailbox: mailbox, socket: socket.handle, serial: lastSerial)
                connections[socket.handle] = Connection(socket: socket, link: link, loop: self)
            }
        }
    }

    private func setAccepting(_ isWanted: Bool) {
        guard isWanted != isAccepting else { return }
        if isWanted {
            isAccepting = poller.add(listener.socket)
        } else {
            poller.remove(listener.socket)
            isAccepting = false
        }
    }

    /// Closes the connections that are past their deadline, and accepts new ones again if there is room.
    private func sweep() {
        nextSweep = now + Self.sweepInterval
        forEachConnection { $0.closeIfOverdue() }
        setAccepting(!isDraining && connections.count < capacity)
    }

    private func forEachConnection(_ body: (Connection) -> Void) {
        for socket in Array(connections.keys) { withConnection(socket, body) }
    }

    private func withConnection(_ socket: Int32, _ body: (Connection) -> Void) {
        guard let connection = connections[socket] else { return }
        body(connection)
        if connection.isClosed { connections[socket] = nil }
    }
}
