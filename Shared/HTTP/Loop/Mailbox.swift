import Platform

/// The way in to a loop's thread, for other threads.
final class Mailbox<Message: Sendable>: Sendable {
    private struct State {
        var messages: [Message] = []
        var isLoopAsleep = false
    }

    let poller: Poller
    private let state = Locked(State())

    init() throws(SystemError) { poller = try Poller() }

    /// Waking costs a system call, which a message to a busy loop does without.
    func post(_ message: Message) {
        let wasAsleep = state.withLock { state in
            state.messages.append(message)
            return exchange(&state.isLoopAsleep, with: false)
        }
        if wasAsleep { poller.wake() }
    }

    /// For the loop. Goes on until none is left.
    func deliver(to receive: (Message) -> Void) {
        while true {
            let messages = state.withLock { state in
                state.isLoopAsleep = state.messages.isEmpty
                return exchange(&state.messages, with: [])
            }
            guard !messages.isEmpty else { return }
            for message in messages { receive(message) }
        }
    }

    /// For the loop, after `deliver`. Ends early for a message.
    func waitForSockets(upTo timeout: Duration) -> [(socket: Int32, events: Poller.Interest)] {
        defer { state.withLock { $0.isLoopAsleep = false } }
        return poller.wait(upTo: timeout)
    }
}
