/// Follows one visitor through a funnel from one first step, by the earliest event that fits each later step.
///
/// Each step is a binary search, so a visitor with very many events costs no more for each of them.
struct FunnelPath {
    private let first: PackedEvent
    private let candidates: [PackedEvent]
    private let deadline: Int64
    /// The first of the later steps that the path has taken at `time`.
    private var firstStepAtTime = 1
    /// When it reached its last step.
    private(set) var time: Int64
    /// How many steps it has taken.
    private(set) var depth = 1

    /// - Parameter candidates: The visitor's events under the number of each later step that they fit, sorted.
    init(from first: PackedEvent, through candidates: [PackedEvent], window: Int64) {
        self.first = first
        self.candidates = candidates
        deadline = first.time + window
        time = first.time
    }

    /// Takes the next step, and returns false if there is none in the window.
    mutating func advance() -> Bool {
        guard var next = earliestTime(of: depth, from: time) else { return false }
        if next == time, !hasAnEventForEach(of: firstStepAtTime...depth) {
            guard let later = earliestTime(of: depth, from: time + 1) else { return false }
            next = later
        }
        guard next <= deadline else { return false }
        if next != time { firstStepAtTime = depth }
        time = next
        depth += 1
        return true
    }

    private func earliestTime(of step: Int, from time: Int64) -> Int64? {
        let index = firstIndex(of: step, from: time)
        return index < candidates.endIndex && candidates[index].number == step ? candidates[index].time : nil
    }

    private func firstIndex(of step: Int, from time: Int64) -> Int {
        let wanted = PackedEvent(number: step, time: time)
        var low = candidates.startIndex
        var high = candidates.endIndex
        while low < high {
            let middle = (low + high) / 2
            if candidates[middle] < wanted { low = middle + 1 } else { high = middle }
        }
        return low
    }

    /// Events of one time that fit the same steps are alike, so a number tells them apart.
    private struct TiedEvent: Hashable {
        let fits: StepSet
        let number: Int
    }

    /// Whether each of the steps can have an event of its own at `time`. Events of one time count in any order, and
    /// one may fit several steps, so this is a bipartite matching, found by augmenting paths.
    private func hasAnEventForEach(of steps: ClosedRange<Int>) -> Bool {
        var assigned: [TiedEvent: Int] = [:]
        func assign(_ step: Int, tried: inout Set<TiedEvent>) -> Bool {
            for event in tiedEvents(fitting: step) where tried.insert(event).inserted {
                if let other = assigned[event], !assign(other, tried: &tried) { continue }
                assigned[event] = step
                return true
            }
            return false
        }
        return steps.allSatisfy { step in
            var tried: Set<TiedEvent> = []
            return assign(step, tried: &tried)
        }
    }

    /// The events at `time` that fit the step, less the first step's own. No step needs more choices than there are steps.
    private func tiedEvents(fitting step: Int) -> [TiedEvent] {
        var events: [TiedEvent] = []
        for candidate in candidates[firstIndex(of: step, from: time)...].prefix(FunnelQuery.stepCounts.upperBound) {
            guard candidate.number == step, candidate.time == time else { break }
            let number = events.last.map { $0.fits == candidate.fits ? $0.number + 1 : 0 } ?? 0
            events.append(TiedEvent(fits: candidate.fits, number: number))
        }
        if time == first.time { events.removeAll { $0 == TiedEvent(fits: first.fits, number: 0) } }
        return events
    }
}
