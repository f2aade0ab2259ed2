import ParseCore
import Platform

/// One client's connection, which carries a request at a time. Only its loop's thread touches it.
final class Connection {
    private enum Phase {
        case receiving
        /// The responder has the request.
        case waiting
        /// A task makes the response's body piece by piece, and waits for `room` after each.
        case streaming(Task<Void, Never>, room: Wakeup, isEndless: Bool)
        /// The whole response is known, and some of it is still unsent.
        case sending
        /// All is sent. Closing while the client still sends could destroy the response before it is read.
        case lingering
        case closed
    }

    /// Longer than a reverse proxy usually keeps an idle connection, so that the proxy is the one to close it.
    private static let idleTimeout = Duration.seconds(75)
    private static let lingerTimeout = Duration.seconds(10)
    /// A body up to this size is cheaper to handle on the loop's thread than to hand to another.
    static let maxSmallBodyBytes = 16 << 10
    /// How far a client may send ahead of its answers, or fall behind a stream.
    private static let maxBacklog = 64 << 10

    let socket: Socket
    let link: ClientLink
    /// The loop releases a connection when it closes, which ends this reference cycle.
    private let loop: ServerLoop
    private var phase = Phase.receiving
    private var parser: RequestParser
    private var options = ResponseWriter.Options()
    private var input: ArraySlice<UInt8> = []
    private var output: ArraySlice<UInt8> = []
    private var hasInputEnded = false
    private var bodyStream: RequestBodyStream?
    /// Whether the client waits for `100 Continue` before it sends a body that is to be streamed.
    private var awaitsContinue = false
    /// Set when the response was ready before a streamed body had all arrived. The rest of that body is thrown away.
    private var discardsInput = false
    private var lastPieceAtStop: [UInt8] = []
    private var onDisconnect: (@Sendable () -> Void)?
    private var interest = Poller.Interest.reading
    /// The memory reserved for the request that is arriving. The request takes it along when it is dispatched.
    private var requestMemory: MemoryBudget.Reservation?
    private var reservedBytes = 0
    /// The memory reserved for a large reply while it waits for the client to read it.
    private var replyMemory: MemoryBudget.Reservation?
    /// When the connection is closed unless the client has sent or read enough, so that a slow one cannot stay for
    /// ever.
    private var deadline: ContinuousClock.Instant?

    init(socket: Socket, link: ClientLink, loop: ServerLoop) {
        self.socket = socket
        self.link = link
        self.loop = loop
        parser = RequestParser(peer: socket.peer, limits: loop.limits)
        deadline = loop.now + .seconds(loop.limits.requestSeconds)
    }

    var isClosed: Bool { if case .closed = phase { true } else { false } }

    /// Whether a server that is stopping should wait for it.
    var isBusy: Bool {
        switch phase {
        case .receiving: parser.hasBegun
        case .waiting, .streaming, .sending: true
        case .lingering, .closed: false
        }
    }

    /// The deadline, if it holds a large reply. The more recently the client has read, the later it is.
    var replyDeadline: ContinuousClock.Instant? { replyMemory == nil ? nil : deadline }

    /// Acts on what the poller reports. `buffer` is scratch space that all of the loop's connections share.
    func handle(_ events: Poller.Interest, buffer: inout [UInt8]) {
        if !events.isDisjoint(with: .broken) { return close() }
        if events.contains(.reading) { receive(into: &buffer) }
        advance()
    }

    func handle(_ event: ClientLink.Event) {
        switch (event, phase) {
        case (.response(let response), .waiting): respond(with: response)
        case (.piece(let piece), .streaming): stream(piece)
        case (.end(let isWhole), _): endStream(isWhole: isWhole)
        case (.bodyReaderHasRoom, _): advance()
        case (.watchDisconnect(let callback), .waiting):
            onDisconnect = callback
            advance()
        default: break
        }
    }

    /// A server that is stopping waits for any other stream.
    func endStreamIfEndless() {
        guard case .streaming(_, _, isEndless: true) = phase else { return }
        if !lastPieceAtStop.isEmpty { output += ResponseWriter.bytes(ofPiece: lastPieceAtStop, options: options) }
        endStream(isWhole: true)
    }

    private func endStream(isWhole: Bool) {
        guard case .streaming(let relay, _, _) = phase else { return }
        guard isWhole else { return close() }
        relay.cancel()
        output += ResponseWriter.bytes(ofPiece: [], options: options)
        phase = .sending
        advance()
    }

    func closeIfOverdue() {
        if let deadline, deadline < loop.now { return close() }
        if let deadline = bodyStream?.deadline, deadline < loop.now { close() }
    }

    func close() {
        if case .streaming(let relay, _, _) = phase {
            relay.cancel()
            socket.resetWhenClosed()
        } else if replyMemory != nil {
            socket.resetWhenClosed()  // Otherwise the kernel would keep trying to send what it has buffered.
        }
        onDisconnect.take()?()
        phase = .closed
        bodyStream = nil
        requestMemory = nil
        replyMemory = nil
    }

    private func respond(with response: Response) {
        onDisconnect = nil
        awaitsContinue = false
        options.keepsAlive = options.keepsAlive && !loop.isDraining && bodyStream == nil
        options.adapt(to: response)
        lastPieceAtStop = response.lastPieceAtStop
        let bytes = loop.writer.bytes(of: response, options: options)
        output = output.isEmpty ? bytes[...] : output + bytes
        phase = .sending
        if let stream = response.stream, options.wantsBody, !(response.isEndless && loop.isDraining) {
            let room = Wakeup()
            phase = .streaming(loop.relay(stream, to: link, room: room), room: room, isEndless: response.isEndless)
        }
        if let tunnel = response.tunnel {
            bodyStream = RequestBodyStream(.untilClose, into: tunnel, from: link, timeout: Self.lingerTimeout)
            socket.enableKeepAlive()
        } else if !response.isRelayed {
            abandonBodyStream()
        }
        advance()
        if case .sending = phase, replyMemory == nil, bytes.count > MemoryBudget.uncountedBytes {
            replyMemory = loop.reserveMemory(forReplyOf: bytes.count)
        }
    }

    private func stream(_ piece: [UInt8]) {
        if !piece.isEmpty { output = (Array(output) + ResponseWriter.bytes(ofPiece: piece, options: options))[...] }
        advance()
        guard case .streaming = phase, output.count >= Self.maxBacklog else { return }
        replyMemory = nil
        replyMemory = loop.reserveMemory(forReplyOf: output.count)
    }

    private func receive(into buffer: inout [UInt8]) {
        guard case .transferred(let count) = socket.receive(into: &buffer) else {
            hasInputEnded = true
            return
        }
        if case .lingering = phase {
            // Many clients read no answer until they have sent everything, however long that takes.
            if discardsInput, count > 0 { deadline = loop.now + Self.lingerTimeout }
        } else if !discardsInput {
            input += buffer[..<count]
        }
    }

    /// Goes as far as it can without waiting, and then tells the poller what it waits for.
    private func advance() {
        flush()
        if case .streaming(_, let room, _) = phase, output.count < Self.maxBacklog {
            replyMemory = nil
            room.signal()
        }
        if case .sending = phase {
            abandonBodyStream()
            if output.isEmpty { finishResponse() }
        }
        if case .receiving = phase { parse() }
        if let bodyStream { passInput(to: bodyStream) }
        if hasInputEnded { handleEndOfInput() }
        var wanted: Poller.Interest = output.isEmpty ? [] : .writing
        if !hasInputEnded, parser.hasBegun || input.count < Self.maxBacklog { wanted.insert(.reading) }
        if !isClosed, exchange(&interest, with: wanted) != wanted { loop.poller.watch(socket.handle, for: wanted) }
    }

    /// A client may close its sending side and still await the answer. It counts as a disconnect only if one is watched
    /// for.
    private func handleEndOfInput() {
        switch phase {
        case .streaming where bodyStream?.isTunnel == true: bodyStream?.endTunnel(after: &input, at: loop.now)
        case .receiving, .streaming, .lingering: close()
        case .waiting where bodyStream != nil && input.isEmpty: close()  // The body can no longer be completed.
        case .waiting: if onDisconnect != nil { close() }
        case .sending, .closed: break
        }
    }

    private func parse() {
        guard !input.isEmpty else { return }
        if !parser.hasBegun {
            guard !loop.isDraining else { return refuse(ParseError(.tryLater, "The server is stopping.")) }
            deadline = loop.now + .seconds(loop.limits.requestSeconds)
        }
        do {
            try parser.read(from: &input) { [loop] in loop.responder.streamsBody(of: $0) }
            try reserveMemory(parser.size + (parser.isComplete ? 0 : input.count))
        } catch {
            return refuse(error)
        }
        if input.isEmpty { input = [] }  // Frees the buffer, which an idle connection does not need.
        if parser.isComplete {
            dispatch()
        } else if exchange(&parser.awaitsContinue, with: false) {
            sendContinue()
        }
    }

    private func dispatch() {
        options = .init(
            isVersion11: parser.isVersion11, keepsAlive: parser.keepsAlive, wantsBody: parser.request.method != "HEAD")
        let streamedBody = parser.streamedBody
        let asksToContinue = parser.awaitsContinue
        var request = parser.takeRequest()
        request.client = link
        request.reservation = requestMemory.take()
        reservedBytes = 0
        // Only a body can need more memory later, when it is unpacked or parsed.
        if !request.body.isEmpty {
            request.reservation = request.reservation ?? MemoryBudget.Reservation(on: loop.budgets.requests)
        }
        phase = .waiting
        deadline = nil
        if let framing = streamedBody {
            let pipe = BodyPipe(isWanted: false)
            request.stream = BodyStream(pipe: pipe, length: framing.length)
            bodyStream = RequestBodyStream(
                framing, into: pipe, from: link, timeout: .seconds(loop.limits.requestSeconds))
            awaitsContinue = asksToContinue
        }
        loop.dispatch(request, from: link)
    }

    private func passInput(to bodyStream: RequestBodyStream) {
        do {
            let isWanted = try bodyStream.pass(&input, at: loop.now)
            if isWanted, exchange(&awaitsContinue, with: false) { sendContinue() }
            if bodyStream.isComplete { self.bodyStream = nil }
            if input.isEmpty { input = [] }
        } catch {
            guard case .waiting = phase else { return close() }
            refuse(error)
        }
    }

    private func abandonBodyStream() {
        if bodyStream.take() != nil {
            discardsInput = true
            input = []
        }
    }

    private func sendContinue() {
        output += "HTTP/1.1 100 Continue\r\n\r\n".utf8
        flush()
    }

    private func refuse(_ error: ParseError) {
        options = ResponseWriter.Options()
        input = []
        requestMemory = nil
        reservedBytes = 0
        _ = parser.takeRequest()
        respond(with: Response(error))
    }

    private func flush() {
        guard !output.isEmpty, !isClosed else { return }
        guard case .transferred(let count) = socket.send(output) else { return close() }
        output = count == output.count ? [] : output.dropFirst(count)
        switch phase {
        case .streaming where output.isEmpty: deadline = nil
        case .sending, .streaming: if count > 0 || deadline == nil { deadline = loop.now + Self.idleTimeout }
        default: break
        }
    }

    private func finishResponse() {
        replyMemory = nil
        if options.keepsAlive, !loop.isDraining {
            phase = .receiving
            deadline = loop.now + Self.idleTimeout
        } else {
            socket.stopSending()
            phase = .lingering
            deadline = loop.now + Self.lingerTimeout
            input = []
        }
    }

    /// - Parameter size: The bytes that the request takes so far.
    private func reserveMemory(_ size: Int) throws(ParseError) {
        guard size > max(reservedBytes, MemoryBudget.uncountedBytes) else { return }
        let reservation = requestMemory ?? MemoryBudget.Reservation(on: loop.budgets.requests)
        guard reservation.grow(by: size - reservedBytes) else { throw .memoryBudgetExhausted }
        requestMemory = reservation
        reservedBytes = size
    }
}
