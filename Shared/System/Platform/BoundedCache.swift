/// A thread-safe dictionary that forgets its oldest keys when it is full, so that keys which come from outside cannot
/// fill the memory. A key's age counts from when it was added; reading or replacing its value does not renew it.
@usableFromInline
package final class BoundedCache<Key: Hashable & Sendable, Value: Sendable>: Sendable {
    @usableFromInline struct Contents {
        /// A removed key stays here, with nil, until it is the oldest. That spares a search through `keysByAge`.
        @usableFromInline var values: [Key: Value?] = [:]
        @usableFromInline var keysByAge = Queue<(key: Key, cost: Int)>()
        @usableFromInline var totalCost = 0

        @inlinable
        func value(for key: Key) -> Value? {
            guard let stored = values[key] else { return nil }
            return stored
        }

        @inlinable
        mutating func store(_ value: Value, for key: Key, cost: Int, capacity: Int) {
            guard case .none = values.updateValue(.some(value), forKey: key) else { return }
            totalCost += cost
            while totalCost > capacity, let oldest = keysByAge.popFirst() {
                values.removeValue(forKey: oldest.key)
                totalCost -= oldest.cost
            }
            keysByAge.append((key, cost))
        }
    }

    @usableFromInline let capacity: Int
    @usableFromInline let contents = Locked(Contents())

    /// - Parameter capacity: The most keys that it holds or, where `store` is given costs, their highest sum.
    package init(capacity: Int) { self.capacity = capacity }

    /// Whether nothing has been stored yet.
    @inlinable package var isEmpty: Bool { contents.withLock { $0.values.isEmpty } }

    @inlinable
    package subscript(key: Key) -> Value? { contents.withLock { $0.value(for: key) } }

    /// - Parameter cost: How much of the capacity a new key takes, such as its value's size in bytes.
    @inlinable
    package func store(_ value: Value, for key: Key, cost: Int = 1) {
        contents.withLock { $0.store(value, for: key, cost: cost, capacity: capacity) }
    }

    /// The stored value, or else the result of `compute`, which is then stored. `compute` runs outside the lock, so it
    /// may run twice for one key.
    @inlinable
    package func value(for key: Key, compute: () -> Value) -> Value {
        if let value = self[key] { return value }
        let value = compute()
        store(value, for: key)
        return value
    }

    /// Reads and changes one key's value in a single step. `change` runs under the lock, so it must be quick.
    ///
    /// - Parameter change: Is given `initial` if the key has no value.
    @inlinable
    package func update<Result>(_ key: Key, initial: Value, _ change: (inout Value) -> Result) -> Result {
        contents.withLock { contents in
            var value = contents.value(for: key) ?? initial
            let result = change(&value)
            contents.store(value, for: key, cost: 1, capacity: capacity)
            return result
        }
    }

    package func removeValue(for key: Key) {
        contents.withLock { contents in
            if contents.values.keys.contains(key) { contents.values.updateValue(nil, forKey: key) }
        }
    }
}
