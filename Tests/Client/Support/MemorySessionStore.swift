import BelfryClient
import Foundation
import Platform

/// Stands in for the Keychain.
final class MemorySessionStore: SessionStore {
    private let secret = Locked<Data?>(nil)
    private let fails: Locked<Bool>

    /// - Parameter failsAfterFirstSave: Ends the caller's work just after the secret is stored, as a kill would.
    init(failsAfterFirstSave: Bool = false) { fails = Locked(failsAfterFirstSave) }

    func load() -> Data? { secret.current }

    func save(_ secret: Data?) throws {
        self.secret.withLock { $0 = secret }
        guard fails.current else { return }
        fails.withLock { $0 = false }
        throw BelfryError(.storage, "Interrupted.")
    }
}
