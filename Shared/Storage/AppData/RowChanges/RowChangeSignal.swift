import Platform

/// Tells a process at once of the changes that it has recorded itself. It must poll for those of others.
package final class RowChangeSignal: Sendable {
    package let wakeup = Wakeup()
    private let recordings = Locked(0)

    func noteRecording() { recordings.withLock { $0 &+= 1 } }

    /// Signals once `write` has committed, if a change was recorded meanwhile. That may have been another write's,
    /// which does no harm.
    func signalling<Value>(after write: () async throws -> Value) async rethrows -> Value {
        let before = recordings.current
        let value = try await write()
        if recordings.current != before { wakeup.signal() }
        return value
    }
}
