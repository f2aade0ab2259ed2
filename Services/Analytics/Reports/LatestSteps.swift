/// The latest step in which each visitor was counted, for each series, while distinct installations are counted.
struct LatestSteps {
    /// It holds as many visitors as it may.
    struct Full: Error {}

    private struct Visit: Hashable {
        let visitor: Int64
        let row: Int
    }

    /// An entry of the array takes less than this share of the memory that one of the dictionary does.
    private static let arrayEntriesPerVisit = 8
    private static let none: Int32 = -1

    private let maxVisits: Int
    /// For a report of one series, by visitor. Visitors' keys count up from 1, so it has few gaps.
    private var ofOneSeries: [Int32]?
    private var ofManySeries: [Visit: Int] = [:]

    init(hasOneSeries: Bool, maxVisits: Int) {
        self.maxVisits = maxVisits
        ofOneSeries = hasOneSeries ? [] : nil
    }

    /// Returns the step that it held before.
    mutating func update(visitor: Int64, row: Int, to step: Int) throws(Full) -> Int? {
        guard let count = ofOneSeries?.count else {
            let latest = ofManySeries.updateValue(step, forKey: Visit(visitor: visitor, row: row))
            guard ofManySeries.count <= maxVisits else { throw Full() }
            return latest
        }
        let index = Int(visitor)
        guard index < maxVisits * Self.arrayEntriesPerVisit else { throw Full() }
        if index >= count { ofOneSeries?.append(contentsOf: repeatElement(Self.none, count: index + 1 - count)) }
        let latest = ofOneSeries?[index]
        ofOneSeries?[index] = Int32(clamping: step)
        return latest == Self.none ? nil : latest.map(Int.init)
    }
}
