import Platform

/// Runs one job at a time, and serves the waiting clients round-robin.
///
/// However many jobs one client has queued, another client waits for only one of them.
package final class FairQueue: Sendable {
    /// A network address, or nil for all the clients whose address is not known.
    package typealias Client = UInt128?

    private struct State {
        var isBusy = false
        /// The clients that wait, in the order in which they will be served.
        var clients = Queue<Client>()
        var waiting: [Client: Queue<CheckedContinuation<Void, Never>>] = [:]
    }

    /// After a job that took longer than this, the next waits as long again, so that the database is free half the time.
    private static let longJobTime = Duration.milliseconds(20)

    private let maxPause: Duration
    private let state = Locked(State())

    package init(maxPause: Duration = .seconds(1)) { self.maxPause = maxPause }

    var waitingCount: Int { state.withLock { $0.waiting.values.map(\.count).reduce(0, +) } }

    package func run<Value>(for client: Client, _ job: () async throws -> Value) async rethrows -> Value {
        await waitUntilFree(for: client)
        let start = ContinuousClock.now
        defer { finishJob(lasting: .now - start) }
        return try await job()
    }

    private func waitUntilFree(for client: Client) async {
        await withCheckedContinuation { (caller: CheckedContinuation<Void, Never>) in
            let mustWait = state.withLock { state in
                guard exchange(&state.isBusy, with: true) else { return false }
                if state.waiting[client] == nil { state.clients.append(client) }
                state.waiting[client, default: Queue()].append(caller)
                return true
            }
            if !mustWait { caller.resume() }
        }
    }

    private func finishJob(lasting time: Duration) {
        guard time > Self.longJobTime else { return startNextJob() }
        Task {
            try? await Task.sleep(for: min(time, maxPause))
            startNextJob()
        }
    }

    private func startNextJob() {
        let next = state.withLock { state -> CheckedContinuation<Void, Never>? in
            guard let client = state.clients.popFirst() else {
                state.isBusy = false
                return nil
            }
            let caller = state.waiting[client]?.popFirst()
            if state.waiting[client]?.isEmpty == false {
                state.clients.append(client)
            } else {
                state.waiting[client] = nil
            }
            return caller
        }
        next?.resume()
    }
}
