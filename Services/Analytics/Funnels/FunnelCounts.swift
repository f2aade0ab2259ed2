import ParseCore
import Storage

/// How many visitors have reached each step of a funnel, and how long each took, by their value of the breakdown.
struct FunnelCounts {
    struct Result {
        let key: JSON
        /// For each step.
        var counts: [Int]
        var medianMilliseconds: [Double?]
    }

    /// Each takes memory until the largest are known.
    private static let maxValues = 100_000
    /// A duration is packed below the number of its value, so that one sort serves all the medians of a step.
    private static let durationBits: Int64 = 40

    /// By their numbers. Null is 0.
    private var values: [JSON] = [.null]
    private var numbers: [JSON: Int32] = [.null: 0]
    private var firstSteps = [0]
    /// For each step after the first, every visitor's time from the step before.
    private var durations: [[Int64]]

    init(stepCount: Int) { durations = Array(repeating: [], count: stepCount - 1) }

    mutating func number(of value: JSON) throws(ParseError) -> Int32 {
        if value.isNull { return 0 }
        if let number = numbers[value] { return number }
        guard values.count <= Self.maxValues else {
            throw ParseError(
                .pastLimit,
                "by has over \(Self.maxValues) values in this range. Choose another dimension, or a shorter range.")
        }
        let number = Int32(values.count)
        numbers[value] = number
        values.append(value)
        firstSteps.append(0)
        return number
    }

    mutating func addFirstStep(value: Int32) { firstSteps[Int(value)] += 1 }

    mutating func addLaterStep(_ step: Int, value: Int32, milliseconds: Int64) {
        durations[step - 1].append(Int64(value) << Self.durationBits | milliseconds)
    }

    /// The largest first. Past `limit` values, the rest share `(other)`, which comes last.
    ///
    /// - Parameter keepingNull: Gives a result for null even if it has no visitors.
    consuming func results(limit: Int, keepingNull: Bool) -> [Result] {
        let (keys, places) = ranking(limit: limit, keepingNull: keepingNull)
        let stepCount = durations.count + 1
        var results = keys.map {
            Result(
                key: $0, counts: Array(repeating: 0, count: stepCount),
                medianMilliseconds: Array(repeating: nil, count: stepCount))
        }
        for (number, count) in firstSteps.enumerated() where count > 0 { results[places[number]].counts[0] += count }
        let durationMask = (1 << Self.durationBits) - 1 as Int64
        for step in 1..<stepCount {
            var sorted = exchange(&durations[step - 1], with: [])
            for index in sorted.indices {
                let place = places[Int(sorted[index] >> Self.durationBits)]
                sorted[index] = Int64(place) << Self.durationBits | sorted[index] & durationMask
                results[place].counts[step] += 1
            }
            sorted.sort()
            var start = 0
            for place in results.indices where results[place].counts[step] > 0 {
                let count = results[place].counts[step]
                let middle = [(count - 1) / 2, count / 2].map { sorted[start + $0] & durationMask }
                results[place].medianMilliseconds[step] = Double(middle[0] + middle[1]) / 2
                start += count
            }
        }
        return results
    }

    /// The results' keys, and for each value's number the place of its result.
    private func ranking(limit: Int, keepingNull: Bool) -> (keys: [JSON], places: [Int]) {
        let ranked = values.indices.filter { firstSteps[$0] > 0 || (keepingNull && $0 == 0) }.sorted { left, right in
            guard firstSteps[left] == firstSteps[right] else { return firstSteps[left] > firstSteps[right] }
            return (values[left].string ?? "").sortsByBytes(before: values[right].string ?? "")
        }
        let other = JSON.string(Event.other)
        let named = ranked.filter { $0 != 0 && values[$0] != other }
        let chosen = Set(named.prefix(limit) + [0])
        let own = ranked.filter(chosen.contains)
        var places = Array(repeating: own.count, count: values.count)
        for (place, number) in own.enumerated() { places[number] = place }
        return (own.map { values[$0] } + (own.count < ranked.count ? [other] : []), places)
    }
}
