import Platform

/// A dictionary that forgets its oldest key when it is full.
struct BoundedCache<Value> {
    private let capacity: Int
    private var values: [String: Value] = [:]
    private var keysByAge = Queue<String>()

    init(capacity: Int) { self.capacity = capacity }

    subscript(key: String) -> Value? { values[key] }

    mutating func store(_ value: Value, for key: String) {
        if values.updateValue(value, forKey: key) == nil { keysByAge.append(key) }
        if values.count > capacity, let oldest = keysByAge.popFirst() { values[oldest] = nil }
    }
}
