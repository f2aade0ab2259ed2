import Glibc

/// A value behind a mutex.
///
/// It wraps a pthread mutex because ThreadSanitizer reports false races on `Synchronization.Mutex`. Without
/// `@usableFromInline` on the class itself, other modules would not inline its methods.
@usableFromInline
package final class Locked<Value>: @unchecked Sendable {  // `value` is only touched under the mutex.
    @usableFromInline let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
    @usableFromInline var value: Value

    package init(_ value: Value) {
        self.value = value
        pthread_mutex_init(mutex, nil)
    }

    deinit {
        pthread_mutex_destroy(mutex)
        mutex.deallocate()
    }

    @inlinable
    package func withLock<Result>(_ body: (inout Value) throws -> Result) rethrows -> Result {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return try body(&value)
    }

    /// A copy of the value as it is now.
    @inlinable package var current: Value { withLock { $0 } }
}
