import ParseModel
import Platform

/// One thread's share of the connections: it accepts them, reads and writes, and hands requests to the responder.
final class ServerLoop {
    /// What other threads have for a connection.
    enum Message: Sendable {
        case response(Response)
        case piece([UInt8])
        case end(isWhole: Bool)
    }

    /// The way in for other threads.
    final class Mailbox: Sendable {
        fileprivate struct State {
            var messages: [(socket: Int32, serial: Int, message: Message)] = []
            var isLoopAsleep = false
            var stopBy: ContinuousClock.Instant?
        }

        fileprivate let poller: Poller
        fileprivate let state = Locked(State())

        init() throws(SystemError) { poller = try Poller() }

        func stop(by time: ContinuousClock.Instant) {
            state.withLock { $0.stopBy = time }
            poller.wake()
        }

        /// Waking costs a system call, which a response that is ready at once does without.
        fileprivate func post(_ message: Message, socket: Int32, serial: Int) {
            let wasAsleep = state.withLock { state in
                state.messages.append((socket, serial, message))
                return exchange(&state.isLoopAsleep, with: false)
            }
            if wasAsleep { poller.wake() }
        }
    }

    private static let sweepInterval = Duration.milliseconds(500)

    let limits: Limits
    /// The bytes that large bodies, on all loops together, may still take.
    let bodyBudget: Locked<Int>
    var writer: ResponseWriter
    /// When this round began.
    private(set) var now = ContinuousClock.now

    private let listener: Listener
    private let responder: any Responder
    private let mailbox: Mailbox
    private let capacity: Int
    private var connections: [Int32: Connection] = [:]
    private var lastSerial = 0
    private var stopBy: ContinuousClock.Instant?
    private var isAccepting = false
    private var nextSweep = ContinuousClock.now

    var poller: Poller { mailbox.poller }
    var isDraining: Bool { stopBy != nil }

    init(
        listener: Listener, responder: any Responder, mailbox: Mailbox, limits: Limits, capacity: Int,
        bodyBudget: Locked<Int>
    ) {
        (self.listener, self.responder, self.mailbox) = (listener, responder, mailbox)
        (self.limits, self.capacity, self.bodyBudget) = (limits, capacity, bodyBudget)
        writer = ResponseWriter(commonHeaders: responder.commonHeaders)
    }

    func run() {
        var buffer = [UInt8](repeating: 0, count: 64 << 10)
        setAccepting(true)
        defer { forEachConnection { $0.close() } }
        while true {
            if now >= nextSweep { sweep() }
            deliverMessages()
            if let stopBy, now > stopBy || !connections.values.contains(where: \.isBusy) { return }
            let events = poller.wait(upTo: Self.sweepInterval)
            noteWaking()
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

    /// Starting on this thread saves two hand-overs, but parsing a large body here would hold up other connections.
    func dispatch(_ request: Request, from connection: Connection) {
        let post = poster(for: connection)
        let work: @Sendable () async -> Void = { [responder] in post(.response(await responder.respond(to: request))) }
        if request.body.count > Connection.smallBody || request.header("content-encoding") != nil {
            Task(operation: work)
        } else {
            Task.immediate(operation: work)
        }
    }

    /// Passes a stream's pieces on until it ends or the task is cancelled. After each it waits for `room`.
    func relay(
        _ stream: @escaping @Sendable (Response.Send) async throws -> Void, to connection: Connection, room: Wakeup
    ) -> Task<Void, Never> {
        Task { [post = poster(for: connection)] in
            let ending: Void? = try? await stream { piece in
                post(.piece(piece))
                await room.wait()
                try Task.checkCancellation()
            }
            post(.end(isWhole: ending != nil))
        }
    }

    private func poster(for connection: Connection) -> @Sendable (Message) -> Void {
        { [mailbox, socket = connection.socket.handle, serial = connection.serial] message in
            mailbox.post(message, socket: socket, serial: serial)
        }
    }

    /// Goes on until none is left.
    private func deliverMessages() {
        while true {
            let messages = mailbox.state.withLock { state in
                state.isLoopAsleep = state.messages.isEmpty
                return exchange(&state.messages, with: [])
            }
            guard !messages.isEmpty else { return }
            for (socket, serial, message) in messages where connections[socket]?.serial == serial {
                switch message {
                case .response(let response): withConnection(socket) { $0.respond(with: response) }
                case .piece(let piece): withConnection(socket) { $0.stream(piece) }
                case .end(let isWhole): withConnection(socket) { $0.endStream(isWhole: isWhole) }
                }
            }
        }
    }

    private func accept() {
        for _ in 0..<64 {
            guard connections.count < capacity else { return setAccepting(false) }
            // Out of descriptors, it tries again at the next sweep.
            guard let socket = Socket(acceptingFrom: listener) else {
                return setAccepting(isAccepting && Socket.mustWait)
            }
            lastSerial += 1
            if poller.add(socket.handle) {
                connections[socket.handle] = Connection(socket: socket, serial: lastSerial, loop: self)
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

    private func sweep() {
        nextSweep = now + Self.sweepInterval
        forEachConnection { $0.closeIfOverdue() }
        setAccepting(!isDraining && connections.count < capacity)
    }

    private func noteWaking() {
        let requestedStop = mailbox.state.withLock { state in
            state.isLoopAsleep = false
            return state.stopBy
        }
        guard requestedStop != nil, !isDraining else { return }
        stopBy = requestedStop
        setAccepting(false)
        forEachConnection { if $0.isEndless { $0.endStream(isWhole: true) } }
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
