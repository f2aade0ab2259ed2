import Platform

/// The server's end of an open WebSocket. One task receives, and any may send.
package final class WebSocket: Sendable {
    /// What a closing frame tells the client, from RFC 6455 and its registry.
    package enum CloseCode: UInt16, Sendable {
        case normal = 1000
        case goingAway = 1001
        case protocolError = 1002
        case policyViolation = 1008
        case messageTooBig = 1009
        case internalError = 1011
    }

    /// Why the connection was reset, without a closing frame.
    package enum DropReason: Sendable {
        /// More was waiting for the client to read it than there is room for.
        case slowReader
        /// The client has not answered a ping.
        case silence
    }

    private struct State {
        let codec: FrameCodec
        /// The frames that wait for the client to read the earlier ones.
        var unsent: [UInt8] = []
        var reservation: MemoryBudget.Reservation?
        var dropReason: DropReason?
        /// Whether the client is being listened to, and has sent nothing since the last ping.
        var owesAnswer = false
        var isListening = false

        var isOpen: Bool { dropReason == nil && !codec.isClosed }
    }

    private let input: BodyPipe
    private let client: ClientLink?
    private let limits: WebSocketLimits
    private let state: Locked<State>
    private let inputArrived = Wakeup()
    private let outputQueued = Wakeup()

    init(reading input: BodyPipe, from client: ClientLink?, limits: WebSocketLimits) {
        self.input = input
        self.client = client
        self.limits = limits
        state = Locked(State(codec: FrameCodec(maxMessageBytes: limits.messageBytes)))
    }

    package var isOpen: Bool { state.withLock { $0.isOpen } }

    package var dropReason: DropReason? { state.withLock { $0.dropReason } }

    /// Returns the next message, or nil once the socket has closed. The client is held back between calls.
    package func receive() async -> [UInt8]? {
        setListening(true)
        defer { setListening(false) }
        while isOpen, !Task.isCancelled {
            if let message = state.withLock({ $0.codec.nextMessage() }) { return message }
            switch input.read(orElse: inputArrived.signal) {
            case .bytes(let bytes):
                setListening(true)
                useCodec { $0.decode(bytes) }
                await Task.yield()  // Otherwise a client that never pauses would keep this thread.
            case .notYet: await inputArrived.wait()
            case .end: return nil
            }
        }
        return nil
    }

    /// Queues a text message. It never waits: a client that is too far behind is dropped.
    package func send(_ text: [UInt8]) { useCodec { $0.encode(text: text) } }

    /// Closes the socket after the messages that are queued.
    package func close(_ code: CloseCode) {
        useCodec { $0.close(code) }
        inputArrived.signal()
    }

    /// Runs `handler`, and passes the frames to `send` until the socket has closed.
    func run(_ handler: @escaping @Sendable (WebSocket) async -> Void, sendingTo send: Response.Send) async throws {
        async let _ = runThenClose(handler)
        async let _ = pingUntilCancelled()
        try await writeUntilClosed(to: send)
    }

    private func runThenClose(_ handler: @Sendable (WebSocket) async -> Void) async {
        await handler(self)
        close(.normal)
    }

    private func writeUntilClosed(to send: Response.Send) async throws {
        while true {
            try Task.checkCancellation()
            let batch = state.withLock { state in
                state.reservation = nil  // The HTTP server counts them from here on.
                return (frames: exchange(&state.unsent, with: []), isLast: state.codec.isClosed)
            }
            if !batch.frames.isEmpty { try await send(batch.frames) }
            if batch.isLast { return }
            await outputQueued.wait()
        }
    }

    private func pingUntilCancelled() async throws {
        while true {
            try await Task.sleep(for: limits.pingInterval)
            state.withLock { state in
                if state.owesAnswer { drop(because: .silence, in: &state) }
                state.owesAnswer = state.isListening
            }
            useCodec { $0.encodePing() }
        }
    }

    /// An answer to a ping is seen only during `receive`, so silence at other times is not held against the client.
    private func setListening(_ isListening: Bool) {
        state.withLock { state in
            state.isListening = isListening
            state.owesAnswer = false
        }
    }

    /// Queues the frames that `work` has produced.
    private func useCodec(_ work: (FrameCodec) -> Void) {
        state.withLock { state in
            guard state.isOpen else { return }
            work(state.codec)
            let frames = state.codec.takeOutput()
            guard !frames.isEmpty else { return }
            let reservation = state.reservation ?? MemoryBudget.Reservation(on: limits.allQueues)
            guard state.unsent.count < limits.queueBytes, reservation.grow(by: frames.count) else {
                return drop(because: .slowReader, in: &state)
            }
            state.reservation = reservation
            state.unsent += frames
        }
        outputQueued.signal()
    }

    /// A closing frame would only wait behind what the client has not read, so the connection is reset.
    private func drop(because reason: DropReason, in state: inout State) {
        state.dropReason = state.dropReason ?? reason
        state.unsent = []
        state.reservation = nil
        client?.post(.end(isWhole: false))
    }
}
