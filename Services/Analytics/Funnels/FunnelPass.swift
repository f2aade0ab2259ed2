import ParseCore

/// A funnel's events of as many visitors as fit in memory, from some key on. A funnel over more reads the events again
/// for each further range of keys.
///
/// All events are in one array, of which each block of visitors takes chunks as it needs them. Arrays that grow side by
/// side would leave much unused, and the allocator would keep their memory afterwards.
struct FunnelPass {
    /// Where the events of one `VisitorBlock` are.
    private struct Block {
        /// The position at which each of its chunks starts.
        var chunks: [Int] = []
        /// What is left of the last one.
        var room = 0..<0

        var ranges: [Range<Int>] {
            chunks.map { $0..<($0 == chunks.last ? room.lowerBound : $0 + FunnelPass.chunkSize) }
        }
    }

    private static let chunkSize = 128
    /// Enough for 16 million visitors.
    private static let maxBlocks = 8192

    private let firstKey: Int64
    private let hasValues: Bool
    private let maxEvents: Int
    private var blocks: [Block]
    private var events: [PackedEvent] = []
    /// With a breakdown, the number of each event's value.
    private var values: [Int32] = []
    private var freeChunks: [Int] = []

    init(keys: Range<Int64>, hasValues: Bool, maxBytes: Int) {
        firstKey = keys.lowerBound
        self.hasValues = hasValues
        maxEvents = maxBytes / (MemoryLayout<PackedEvent>.size + (hasValues ? MemoryLayout<Int32>.size : 0))
        let needed = (keys.count + VisitorBlock.size - 1) / VisitorBlock.size
        blocks = Array(repeating: Block(), count: min(needed, Self.maxBlocks))
        // The system gives memory only to the part that is used.
        events.reserveCapacity(maxEvents)
        if hasValues { values.reserveCapacity(maxEvents) }
    }

    /// The key after the last that it covers. It falls when the events do not fit.
    var endKey: Int64 { firstKey + Int64(blocks.count * VisitorBlock.size) }

    /// - Parameter counts: Gives the values of the breakdown their numbers.
    mutating func add(_ page: FunnelScan.Page, counts: inout FunnelCounts) throws(ParseError) {
        for (index, event) in page.events.enumerated() where event.visitor >= firstKey {
            let (block, visitor) = Int(event.visitor - firstKey).quotientAndRemainder(dividingBy: VisitorBlock.size)
            guard let position = try takePosition(in: block) else { continue }
            events[position] = PackedEvent(number: visitor, time: event.time, fits: event.fits)
            if hasValues { values[position] = try counts.number(of: page.values[index]) }
        }
    }

    func count(in counts: inout FunnelCounts, window: Duration) throws(ParseError) {
        for block in blocks {
            try VisitorBlock(ranges: block.ranges, events: events, values: values)
                .count(in: &counts, window: window.components.seconds * 1000)
        }
    }

    /// Returns nil if the block is left to a later pass.
    private mutating func takePosition(in block: Int) throws(ParseError) -> Int? {
        guard block < blocks.count else { return nil }
        if let position = blocks[block].room.popFirst() { return position }
        let chunk = try takeChunk()
        guard block < blocks.count else {
            freeChunks.append(chunk)
            return nil
        }
        blocks[block].chunks.append(chunk)
        blocks[block].room = chunk + 1..<chunk + Self.chunkSize
        return chunk
    }

    /// If memory is used up, it gives up the last blocks.
    private mutating func takeChunk() throws(ParseError) -> Int {
        if events.count + Self.chunkSize <= maxEvents {
            events += repeatElement(PackedEvent(number: 0, time: 0), count: Self.chunkSize)
            if hasValues { values += repeatElement(0, count: Self.chunkSize) }
            return events.count - Self.chunkSize
        }
        while freeChunks.isEmpty {
            guard blocks.count > 1 else { throw .tooManyEventsForAFunnel }
            freeChunks = blocks.removeLast().chunks
        }
        return freeChunks.removeLast()
    }
}
