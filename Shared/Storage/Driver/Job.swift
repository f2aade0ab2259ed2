import Platform

/// A caller's work, and the means to wake that caller with its result.
struct Job: Sendable {
    typealias Answer = () -> Void

    let work: @Sendable (any Connection) throws -> Answer
    let fail: @Sendable (any Error) -> Void

    static func run<Value: Sendable>(
        _ body: @escaping @Sendable (any Connection) throws -> Value, in queue: JobQueue<Job>
    ) async throws -> Value {
        try await withCheckedThrowingContinuation { caller in
            let job = Job(
                work: { connection in
                    let value = try body(connection)
                    return { caller.resume(returning: value) }
                },
                fail: { caller.resume(throwing: $0) })
            if !queue.offer(job) { job.fail(StorageError(.unavailable, "The database has too much work waiting.")) }
        }
    }
}
