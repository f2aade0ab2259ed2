import ParseCore

/// One write to a row of a class that can be subscribed to.
package struct RowChange: Sendable {
    /// Nil if the write created the row.
    package var old: ParseObject?
    /// Nil if the write deleted the row.
    package var new: ParseObject?
}

/// The changes that follow one number.
package struct RowChangePage: Sendable {
    /// Those of the classes that were asked for, oldest first.
    package var changes: [(parseClass: ParseClass, change: RowChange)]
    /// The next page follows this.
    package let lastNumber: Int64
}
