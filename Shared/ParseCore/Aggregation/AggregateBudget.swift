/// Bounds what one step of an aggregation holds in memory, by the limits of a client's find.
package struct AggregateBudget {
    private let subject: String
    private let limits: Limits
    private var count = 0
    private var bytes = 0

    /// - Parameter subject: What is held, in the plural.
    package init(for subject: String, limits: Limits) {
        self.subject = subject
        self.limits = limits
    }

    /// Counts one more item, which holds these values.
    package mutating func add(_ values: [JSON]) throws(ParseError) {
        count += 1
        guard count <= limits.findRows else {
            throw .pastLimit("The number of \(subject)", limits.findRows, "findRows")
        }
        for value in values { try grow(by: value.bytes.count) }
    }

    /// Counts a change in the size of an item.
    mutating func grow(by change: Int) throws(ParseError) {
        bytes += change
        guard bytes <= limits.findReplyBytes else {
            throw .pastLimit("The size of the \(subject)", limits.findReplyBytes, "findReplyBytes")
        }
    }

    mutating func reset() {
        count = 0
        bytes = 0
    }
}
