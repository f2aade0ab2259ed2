import ParseCore

/// A funnel's events of some visitors with consecutive keys. They fit in the processor's cache while they are counted.
struct VisitorBlock {
    static let size = PackedEvent.numberCount

    /// An event is a candidate for each later step that it fits.
    private static let maxCandidatesOfAVisitor = 4_000_000

    /// All events of the pass, and with a breakdown the number of each one's value.
    private let events: [PackedEvent]
    private let values: [Int32]
    /// The positions of this block's events among those, visitor by visitor, and else in the order of their reading.
    private var positions: [Int32]
    /// Where each visitor's positions start, and the last one's end.
    private var offsets = [Int](repeating: 0, count: size + 1)

    /// - Parameter ranges: Where in `events` this block's are.
    init(ranges: [Range<Int>], events: [PackedEvent], values: [Int32]) {
        self.events = events
        self.values = values
        // A counting sort.
        for range in ranges {
            for position in range { offsets[events[position].number + 1] += 1 }
        }
        for visitor in 0..<Self.size { offsets[visitor + 1] += offsets[visitor] }
        positions = Array(repeating: 0, count: offsets[Self.size])
        var next = offsets
        for range in ranges {
            for position in range {
                positions[next[events[position].number]] = Int32(position)
                next[events[position].number] += 1
            }
        }
    }

    /// Adds each visitor by the first step from which it got furthest.
    func count(in counts: inout FunnelCounts, window: Int64) throws(ParseError) {
        var candidates: [PackedEvent] = []
        for visitor in 0..<Self.size {
            let own = offsets[visitor]..<offsets[visitor + 1]
            try collectCandidates(among: own, in: &candidates)
            guard let first = bestFirstStep(among: own, through: candidates, window: window) else { continue }
            let value = values.isEmpty ? 0 : values[first]
            counts.addFirstStep(value: value)
            var path = FunnelPath(from: events[first], through: candidates, window: window)
            var previous = path.time
            while path.advance() {
                counts.addLaterStep(path.depth - 1, value: value, milliseconds: path.time - previous)
                previous = path.time
            }
        }
    }

    private func collectCandidates(among own: Range<Int>, in candidates: inout [PackedEvent]) throws(ParseError) {
        candidates.removeAll(keepingCapacity: true)
        for index in own {
            let event = events[Int(positions[index])]
            event.fits.later.forEachStep {
                candidates.append(PackedEvent(number: $0, time: event.time, fits: event.fits))
            }
            guard candidates.count <= Self.maxCandidatesOfAVisitor else { throw .tooManyEventsForAFunnel }
        }
        candidates.sort()
    }

    /// Returns its position. Of equally good ones, it takes the earliest.
    private func bestFirstStep(among own: Range<Int>, through candidates: [PackedEvent], window: Int64) -> Int? {
        var best: (position: Int, time: Int64, depth: Int)?
        for index in own {
            let position = Int(positions[index])
            let first = events[position]
            guard first.fits.hasFirst else { continue }
            var path = FunnelPath(from: first, through: candidates, window: window)
            while path.advance() {}
            if let best, path.depth < best.depth || (path.depth == best.depth && first.time >= best.time) { continue }
            best = (position, first.time, path.depth)
        }
        return best?.position
    }
}

extension ParseError {
    static let tooManyEventsForAFunnel = ParseError(
        .pastLimit, "A few installations have millions of these events. Choose a shorter range.")
}
