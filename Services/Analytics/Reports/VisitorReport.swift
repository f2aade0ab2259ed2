import AnalyticsModel
import ParseCore
import Storage
import TimeZones

/// Counts actives or cohorts from raw events, for a query that the stored counts cannot answer.
///
/// It reads the days in order, so it need remember only each visitor's first and latest day. That takes at most eight
/// bytes a visitor, and past `maxVisitorsInMemory` the events are read once for each range of visitors.
struct VisitorReport {
    struct Result {
        var counts: VisitorCountStore.Counts = [:]
        /// Set if raw events were needed from a time of which they have been removed.
        var completeFrom: Timestamp?
    }

    private static let pageSize = 5000
    /// Stands for the day of a visitor that has not been seen. It is before every window.
    private static let never = Int32.min

    let query: VisitorQuery
    let storage: AnalyticsStorage
    var maxVisitorsInMemory: Int64 = 4_000_000
    private let timeLimit: TimeLimit

    init(query: VisitorQuery, storage: AnalyticsStorage, limits: Limits) {
        self.query = query
        self.storage = storage
        timeLimit = TimeLimit(of: "report", seconds: limits.querySeconds)
    }

    /// Returns the counts by day, and then by the length of the window.
    func actives() async throws -> Result {
        guard !query.days.isEmpty else { return Result() }
        let windows = ActiveDays.windows
        let days = (query.days.lowerBound - (windows.max() ?? 1) + 1)..<query.days.upperBound
        // For each window and day, by how much its count differs from the day before's.
        var changes = windows.map { [Int](repeating: 0, count: days.count + $0) }
        for keys in try await visitorRanges() {
            var latestDays = [Int32](repeating: Self.never, count: keys.count)
            try await forEachVisit(by: keys, on: days) { visitor, day in
                let latest = Int(latestDays[visitor])
                guard latest != day else { return }
                latestDays[visitor] = Int32(clamping: day)
                for (index, window) in windows.enumerated() {
                    // The windows that hold its latest day count it already.
                    changes[index][max(day, latest + window) - days.lowerBound] += 1
                    changes[index][day + window - days.lowerBound] -= 1
                }
            }
        }
        var result = Result()
        for (window, changes) in zip(windows, changes) {
            var count = 0
            for (day, change) in zip(days, changes) {
                count += change
                if count > 0 { result.counts[day, default: [:]][window] = count }
            }
        }
        let horizon = try await storage.read { try $0.events.horizon() }
        if horizon > max(query.zone.start(ofDay: days.lowerBound), .epoch) { result.completeFrom = horizon }
        return result
    }

    /// Returns the counts by the day first seen, and then by the number of days later, up to `length`.
    func cohorts(length: Int) async throws -> Result {
        guard !query.days.isEmpty else { return Result() }
        var result = Result()
        let horizon = try await storage.read { try $0.events.horizon() }
        var start = Timestamp.epoch
        if query.takesAnyEvent {
            // A visitor's row tells the UTC day of its first event, so those of earlier UTC days need not be read.
            let needed = max(TimeBucket.day.roundingDown(query.zone.start(ofDay: query.days.lowerBound)), .epoch)
            start = max(needed, TimeBucket.day.roundingUp(horizon))
            if start > needed { result.completeFrom = start }
        } else if horizon > .epoch {
            result.completeFrom = horizon
        }
        let firstDay = query.zone.day(of: start)
        let days = firstDay..<max(firstDay, query.days.upperBound + length)
        var counts = [[Int]](repeating: [], count: query.days.count)
        for keys in try await visitorRanges() {
            let isOlder = try await visitors(in: keys, firstSeenBefore: TimeBucket.day.period(of: start))
            var seen = [(first: Int32, latest: Int32)](repeating: (Self.never, Self.never), count: keys.count)
            try await forEachVisit(by: keys, on: days) { [cohortDays = query.days] visitor, day in
                guard Int(seen[visitor].latest) != day, !isOlder[visitor] else { return }
                seen[visitor].latest = Int32(clamping: day)
                if seen[visitor].first == Self.never { seen[visitor].first = seen[visitor].latest }
                let first = Int(seen[visitor].first)
                guard cohortDays.contains(first), day - first <= length else { return }
                let cohort = first - cohortDays.lowerBound
                if counts[cohort].isEmpty { counts[cohort] = Array(repeating: 0, count: length + 1) }
                counts[cohort][day - first] += 1
            }
        }
        for (day, counts) in zip(query.days, counts) where !counts.isEmpty {
            result.counts[day] = Dictionary(uniqueKeysWithValues: zip(0..., counts))
        }
        return result
    }

    /// The keys of all visitors, in ranges that each fit in memory.
    private func visitorRanges() async throws -> [Range<Int64>] {
        let end = try await storage.read { try $0.senders.highestVisitorKey() } + 1
        return stride(from: 0, to: end, by: Int(maxVisitorsInMemory)).map { $0..<min($0 + maxVisitorsInMemory, end) }
    }

    /// Returns, for each key, whether that visitor's first event was before the UTC day.
    private func visitors(in keys: Range<Int64>, firstSeenBefore day: Int) async throws -> [Bool] {
        var isOlder = [Bool](repeating: false, count: keys.count)
        guard day > 0 else { return isOlder }
        for start in stride(from: keys.lowerBound, to: keys.upperBound, by: Self.pageSize) {
            try timeLimit.check()
            let page = start..<min(start + Int64(Self.pageSize), keys.upperBound)
            let older = try await storage.read { try $0.senders.visitors(in: page) { firstDay, _ in firstDay < day } }
            for key in older { isOlder[Int(key - keys.lowerBound)] = true }
        }
        return isOlder
    }

    /// Calls `visit` for each event that the query takes, day after day, with its visitor's position in `keys`.
    private func forEachVisit(by keys: Range<Int64>, on days: Range<Int>, _ visit: (_ visitor: Int, _ day: Int) -> Void)
        async throws
    {
        let selections = try await storage.read { [query] in
            try $0.senders.selections(named: query.event, with: query.filter)
        }
        var dayStart = query.zone.start(ofDay: days.lowerBound)
        // Days without events are passed over, of which a report can have thousands.
        while let time = try await storage.read({ [dayStart] in try $0.events.firstTime(from: dayStart) }) {
            let day = query.zone.day(of: time)
            guard days.contains(day) else { return }
            let dayEnd = max(query.zone.start(ofDay: day + 1), time + .milliseconds(1))
            for selection in selections {
                var next: EventPosition? = EventPosition(before: dayStart)
                while let position = next {
                    try timeLimit.check()
                    let page = try await storage.read {
                        try $0.senders.page(of: selection, after: position, before: dayEnd, limit: Self.pageSize)
                    }
                    for key in page.visitors where keys.contains(key) { visit(Int(key - keys.lowerBound), day) }
                    next = page.next
                }
            }
            dayStart = dayEnd
        }
    }
}
