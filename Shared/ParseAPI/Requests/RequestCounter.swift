import Platform
import Storage

/// Counts the calls of routes in memory, until a worker takes the counts to store them.
package final class RequestCounter: Sendable {
    /// What calls are counted by.
    package struct Key: Hashable, Sendable {
        package let className: String
        package let method: String
        package let deviceType: DeviceType?

        /// Whether `className` is taken from the request's path, and so may be no class at all.
        package var isChosenByCaller = false

        package var withUnknownClass: Key { Key(className: unknownClass, method: method, deviceType: deviceType) }

        /// Hashing the strings would cost more than the few comparisons that it saves.
        package func hash(into hasher: inout Hasher) { hasher.combine(className.utf8.count << 8 + method.utf8.count) }
    }

    /// What a call to a class of app data is counted under if that class does not exist.
    package static let unknownClass = "classes"
    /// A caller can name any class, so past this many keys further classes count as unknown.
    private static let maxKeys = 2000

    private let counts = Locked<[Key: Int]>([:])

    func add(_ key: Key) {
        counts.withLock { counts in
            let hasRoom = !key.isChosenByCaller || counts.count < Self.maxKeys || counts[key] != nil
            counts[hasRoom ? key : key.withUnknownClass, default: 0] += 1
        }
    }

    /// Returns the counts so far, and starts again from zero.
    package func takeCounts() -> [Key: Int] { counts.withLock { exchange(&$0, with: [:]) } }
}
