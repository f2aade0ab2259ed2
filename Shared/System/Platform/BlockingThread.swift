import Glibc

/// A thread of its own, for C calls that block and so must stay off Swift's cooperative pool.
package final class BlockingThread: Sendable {
    private let body: @Sendable () -> Void
    private let ended = Wakeup()

    /// Starts at once.
    @discardableResult
    package init(_ body: @escaping @Sendable () -> Void) throws(SystemError) {
        self.body = body
        var thread = pthread_t()
        let context = Unmanaged.passRetained(self)
        let status = pthread_create(&thread, nil, Self.entryPoint, context.toOpaque())
        guard status == 0 else {
            context.release()
            throw SystemError("Cannot start a thread", code: status)
        }
        pthread_detach(thread)
    }

    /// Runs one piece of blocking work on a new thread, and waits for it.
    package static func run(_ body: @escaping @Sendable () throws -> Void) async throws {
        let outcome = Locked<Result<Void, any Error>>(.success(()))
        try await BlockingThread { outcome.withLock { $0 = Result(catching: body) } }.join()
        try outcome.current.get()
    }

    /// The processor time that the calling thread has used. Unlike a clock, it stands still while the thread waits
    /// for a database server or for a busy machine.
    package static var processorTime: Duration {
        var time = timespec()
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time)
        return .seconds(time.tv_sec) + .nanoseconds(time.tv_nsec)
    }

    /// Lets other threads run ahead of the calling one. On Linux each thread has a priority of its own.
    package static func lowerPriority() { _ = nice(5) }

    /// Waits for the body to return, even in a cancelled task. Call it once.
    package func join() async {
        await Task { await ended.wait() }.value
    }

    private static let entryPoint: @convention(c) (UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? = { context in
        guard let context else { return nil }
        let thread = Unmanaged<BlockingThread>.fromOpaque(context).takeRetainedValue()
        thread.body()
        thread.ended.signal()
        return nil
    }
}
