import ParseCore
import Storage

/// An event that fits some of a funnel's steps.
struct FunnelEvent: Sendable {
    let visitor: Int64
    /// Milliseconds since 1970.
    let time: Int64
    let fits: StepSet
}

/// Reads a funnel's events in some range of time, a page in each transaction.
///
/// Events of all names lie mixed in the table, in the order of their arrival. So the names are read in turns, and each
/// finds in the database's cache what the others have just read.
struct FunnelScan: Sendable {
    struct Page: Sendable {
        /// Those of one name and one instant are in the order in which they were stored.
        var events: [FunnelEvent] = []
        /// With a breakdown, each event's value. It is null unless the event is a first step.
        var values: [JSON] = []
    }

    /// Where the reading of one name stands.
    private struct Cursor {
        let selection: EventSelection
        /// The steps that every event of the name fits.
        var unfilteredSteps: StepSet = []
        var filteredSteps: [(step: StepSet, filter: DimensionFilter)] = []
        var position: EventPosition
        let end: Timestamp
    }

    private static let eventsPerPage = 20_000
    /// Few enough that the rows around them stay in SQLite's cache.
    private static let eventsPerLocalQuery = 500
    /// Where a query costs a round trip.
    private static let eventsPerRemoteQuery = 5000

    private let query: FunnelQuery
    /// Those that have yet to reach their ends.
    private var cursors: [Cursor] = []

    /// - Parameter selections: By the name of each step's event.
    init(of query: FunnelQuery, selections: [JSON: [EventSelection]], in times: Range<Timestamp>) {
        self.query = query
        for (name, selections) in selections {
            let steps = query.steps.enumerated().filter { .string($0.element.event) == name }
            let isOnlyFirst = steps.allSatisfy { $0.offset == 0 }
            let end = isOnlyFirst ? min(times.upperBound, query.range.upperBound) : times.upperBound
            for selection in selections {
                var cursor = Cursor(selection: selection, position: EventPosition(before: times.lowerBound), end: end)
                for (number, step) in steps {
                    if step.filter.isEmpty {
                        cursor.unfilteredSteps.insert(StepSet(step: number))
                    } else {
                        cursor.filteredSteps.append((StepSet(step: number), step.filter))
                    }
                }
                cursors.append(cursor)
            }
        }
    }

    var isFinished: Bool { cursors.isEmpty }

    /// Returns the next page, and the scan that goes on after it.
    func nextPage(in tables: AnalyticsTables) throws -> (page: Page, rest: FunnelScan) {
        let limit = tables.hasConcurrentWriters ? Self.eventsPerRemoteQuery : Self.eventsPerLocalQuery
        var page = Page()
        var rest = self
        for _ in 0..<Self.eventsPerPage / limit {
            let times = rest.cursors.map(\.position.at)
            guard let earliest = times.min().flatMap(times.firstIndex) else { break }
            if let next = try read(from: rest.cursors[earliest], limit: limit, into: &page, in: tables) {
                rest.cursors[earliest].position = next
            } else {
                rest.cursors.remove(at: earliest)
            }
        }
        return (page, rest)
    }

    /// Returns the position after the events, or nil at the end.
    private func read(from cursor: Cursor, limit: Int, into page: inout Page, in tables: AnalyticsTables) throws
        -> EventPosition?
    {
        let isFirstName = cursor.unfilteredSteps.hasFirst || cursor.filteredSteps.contains(where: \.step.hasFirst)
        let breakdown = isFirstName ? query.breakdown : nil
        let hasValues = query.breakdown != nil
        let endOfFirstSteps = query.range.upperBound.milliseconds
        return try tables.senders.forEachEvent(
            of: cursor.selection, after: cursor.position, before: cursor.end, limit: limit,
            withDimensions: breakdown != nil || !cursor.filteredSteps.isEmpty
        ) { visitor, milliseconds, dimensions in
            var fits = cursor.unfilteredSteps
            if let dimensions {
                for (step, filter) in cursor.filteredSteps where filter.matches(dimensions) { fits.insert(step) }
            }
            if milliseconds >= endOfFirstSteps { fits = fits.later }
            guard !fits.isEmpty else { return }
            page.events.append(FunnelEvent(visitor: visitor, time: milliseconds, fits: fits))
            guard hasValues else { return }
            page.values.append(breakdown.flatMap { fits.hasFirst ? dimensions?[$0] : nil } ?? .null)
        }
    }
}
