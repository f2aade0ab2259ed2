import Foundation

/// Tells any number of listeners that something may have changed.
final class Broadcast: Sendable {
    /// Nil once it has finished.
    private let listeners = Locked<[UUID: AsyncStream<Void>.Continuation]?>([:])

    /// It yields at once, so that a listener who checks at each element misses nothing.
    func stream() -> AsyncStream<Void> {
        let (stream, continuation) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
        let id = UUID()
        continuation.onTermination = { [listeners] _ in listeners.withLock { $0?[id] = nil } }
        continuation.yield()
        let isOpen = listeners.withLock { listeners in
            listeners?[id] = continuation
            return listeners != nil
        }
        if !isOpen { continuation.finish() }
        return stream
    }

    func notify() {
        for listener in (listeners.current ?? [:]).values { listener.yield() }
    }

    func finish() {
        let finished = listeners.withLock { listeners in
            defer { listeners = nil }
            return listeners ?? [:]
        }
        for listener in finished.values { listener.finish() }
    }
}

extension AsyncThrowingStream where Failure == any Error, Element: Sendable {
    /// Runs `produce` in a task, which is cancelled when the consumer stops listening.
    static func running(_ produce: @escaping @Sendable (Continuation) async throws -> Void) -> Self {
        Self { continuation in
            let task = Task {
                do {
                    try await produce(continuation)
                    continuation.finish()
                } catch {
                    continuation.finish(throwing: error)
                }
            }
            continuation.onTermination = { _ in task.cancel() }
        }
    }
}
