import Cryptography
import HTTP
import ParseCore
import Platform

/// Runs bcrypt on a few threads of low priority, so that no number of log-ins holds up other requests.
///
/// Client addresses take turns, so one that sends a flood waits for itself alone. A thread ends when the queue is empty.
final class PasswordHasher: Sendable {
    private struct Job: Sendable {
        let run: @Sendable () -> Void
        let fail: @Sendable (any Error) -> Void
    }

    private struct State {
        /// The jobs of each client that has any, with the client whose turn is next in front.
        var queues: [(client: UInt128?, jobs: [Job])] = []
        var threadCount = 0

        /// Returns the job that has lost its place, if there are too many. That is the newest in the longest queue.
        mutating func add(_ job: Job, for client: UInt128?) -> Job? {
            if let position = queues.firstIndex(where: { $0.client == client }) {
                queues[position].jobs.append(job)
            } else {
                queues.append((client, [job]))
            }
            guard queues.reduce(0, { $0 + $1.jobs.count }) > maxWaiting,
                let longest = queues.indices.reversed().max(by: { queues[$0].jobs.count < queues[$1].jobs.count })
            else { return nil }
            let dropped = queues[longest].jobs.removeLast()
            if queues[longest].jobs.isEmpty { queues.remove(at: longest) }
            return dropped
        }

        /// After nil, the calling thread must end.
        mutating func next() -> Job? {
            guard !queues.isEmpty else {
                threadCount -= 1
                return nil
            }
            var queue = queues.removeFirst()
            let job = queue.jobs.removeFirst()
            if !queue.jobs.isEmpty { queues.append(queue) }
            return job
        }
    }

    private static let maxThreads = min(max(CurrentProcess.coreCount / 2, 1), 8)
    /// About ten seconds of work.
    private static let maxWaiting = 200 * maxThreads

    private let state = Locked(State())

    func hash(_ password: String, for client: IPAddress?) async throws -> String {
        try await run(for: client) { try Bcrypt.hash(password) }
    }

    /// - Parameter hash: Nil matches no password, and takes just as long.
    func isMatch(_ password: String, hash: String?, for client: IPAddress?) async throws -> Bool {
        try await run(for: client) { Bcrypt.isMatch(password, hash: hash ?? Bcrypt.unmatchableHash) }
    }

    private func run<Value: Sendable>(for client: IPAddress?, _ work: @escaping @Sendable () throws -> Value)
        async throws -> Value
    {
        try await withCheckedThrowingContinuation { caller in
            let job = Job(run: { caller.resume(with: Result(catching: work)) }, fail: { caller.resume(throwing: $0) })
            let dropped = state.withLock { state -> Job? in
                if state.threadCount < Self.maxThreads, (try? BlockingThread { self.runJobs() }) != nil {
                    state.threadCount += 1
                }
                return state.threadCount > 0 ? state.add(job, for: client?.subscriber) : job
            }
            dropped?.fail(ParseError(.tryLater, "Too many passwords are waiting to be checked. Try again later."))
        }
    }

    private func runJobs() {
        BlockingThread.lowerPriority()
        while let job = state.withLock({ $0.next() }) { job.run() }
    }
}
