/// A binary heap, which gives the value with the lowest priority first.
struct PriorityQueue<Priority: Comparable & Sendable, Value: Sendable>: Sendable {
    private var heap: [(priority: Priority, value: Value)] = []

    var lowest: (priority: Priority, value: Value)? { heap.first }

    mutating func insert(_ value: Value, priority: Priority) {
        heap.append((priority, value))
        var child = heap.count - 1
        while child > 0, heap[child].priority < heap[(child - 1) / 2].priority {
            heap.swapAt(child, (child - 1) / 2)
            child = (child - 1) / 2
        }
    }

    /// There must be a value.
    mutating func removeLowest() {
        heap.swapAt(0, heap.count - 1)
        heap.removeLast()
        var parent = 0
        while 2 * parent + 1 < heap.count {
            var child = 2 * parent + 1
            if child + 1 < heap.count, heap[child + 1].priority < heap[child].priority { child += 1 }
            guard heap[child].priority < heap[parent].priority else { return }
            heap.swapAt(parent, child)
            parent = child
        }
    }
}
