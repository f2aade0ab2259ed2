/// A first-in, first-out queue whose operations take constant time on average.
@usableFromInline
package struct Queue<Element> {
    @usableFromInline var incoming: [Element] = []
    @usableFromInline var outgoing: [Element] = []  // Reversed, so that the oldest is last.

    package init() {}

    @inlinable package var count: Int { incoming.count + outgoing.count }
    @inlinable package var isEmpty: Bool { count == 0 }

    @inlinable
    package mutating func append(_ element: Element) { incoming.append(element) }

    @inlinable
    package mutating func append(contentsOf elements: some Sequence<Element>) { incoming.append(contentsOf: elements) }

    @inlinable
    package mutating func popFirst() -> Element? {
        if outgoing.isEmpty {
            swap(&incoming, &outgoing)
            outgoing.reverse()
        }
        return outgoing.popLast()
    }
}

extension Queue: Sendable where Element: Sendable {}
