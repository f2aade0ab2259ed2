import ParseCore
import Storage
import TimeZones

/// The steps of a report, from minutes to months, as the clocks and the calendar of one zone show them.
struct Timeline: Sendable {
    enum Step: String, CaseIterable, Sendable {
        /// A week starts on Monday, as in ISO 8601.
        case minute, hour, day, week, month

        var usualLength: Duration {
            switch self {
            case .minute: .seconds(60)
            case .hour: .seconds(3600)
            case .day: .seconds(86_400)
            case .week: .seconds(7 * 86_400)
            case .month: .seconds(30 * 86_400)
            }
        }

        /// How many steps a report has if it does not say where it starts.
        private var defaultCount: Int {
            switch self {
            case .minute: 60
            case .hour: 24
            case .day: 30
            case .week, .month: 12
            }
        }

        /// Reads a report's range. Without `from`, it is as many steps as `last` says, of which the newest may still be
        /// under way.
        func range(_ parameters: JSONObject, zone: Zone, now: Timestamp, limits: Limits) throws(ParseError)
            -> Range<Timestamp>
        {
            let tooLong = ParseError.pastLimit("The number of points", limits.seriesPoints, "seriesPoints")
            let last = try parameters.count("last") ?? defaultCount
            guard parameters["from"] != nil || last <= limits.seriesPoints else { throw tooLong }
            let currentEnd = start(after: start(around: now, in: zone), in: zone)
            let range = try parameters.range(in: zone, defaultEnd: currentEnd) { end in
                (0..<last).reduce(end) { later, _ in
                    later > .epoch ? start(around: later - .milliseconds(1), in: zone) : later
                }
            }
            guard range.upperBound - range.lowerBound <= usualLength * limits.seriesPoints else {
                throw tooLong
            }
            return range
        }

        /// Returns when the step that holds `time` began.
        func start(around time: Timestamp, in zone: Zone) -> Timestamp {
            switch self {
            case .minute: TimeBucket.minute.roundingDown(time)
            case .hour: Self.wholeHour(from: TimeBucket.quarterHour.roundingDown(time), by: .seconds(-900), in: zone)
            case .day: zone.start(ofDay: zone.day(of: time))
            case .week: zone.start(ofDay: Self.monday(onOrBefore: zone.day(of: time)))
            case .month: zone.start(ofDay: Self.firstOfMonth(zone.day(of: time)))
            }
        }

        func start(after start: Timestamp, in zone: Zone) -> Timestamp {
            switch self {
            case .minute: start + usualLength
            case .hour: Self.wholeHour(from: start + .seconds(900), by: .seconds(900), in: zone)
            case .day: zone.start(ofDay: zone.day(of: start) + 1)
            case .week: zone.start(ofDay: Self.monday(onOrBefore: zone.day(of: start) + 7))
            case .month: zone.start(ofDay: Self.firstOfMonth(zone.day(of: start) + 31))
            }
        }

        /// Day 0 was a Thursday.
        private static func monday(onOrBefore day: Int) -> Int { day - ((day + 3) % 7 + 7) % 7 }

        private static func firstOfMonth(_ day: Int) -> Int { day - CalendarDate(daysSince1970: day).day + 1 }

        /// Clocks can change by half an hour, which makes an hour that much longer.
        private static func wholeHour(from time: Timestamp, by stride: Duration, in zone: Zone) -> Timestamp {
            sequence(first: time) { $0 + stride }.prefix(8).first { ($0 + zone.offset(at: $0)).seconds % 3600 == 0 }
                ?? time
        }
    }

    /// The start of each step. The first can be before the range that the timeline was made for.
    let starts: [Timestamp]

    init(_ range: Range<Timestamp>, step: Step, zone: Zone) {
        let all = sequence(first: step.start(around: range.lowerBound, in: zone)) {
            max(step.start(after: $0, in: zone), $0 + .seconds(60))
        }
        starts = range.isEmpty ? [] : Array(all.prefix { $0 < range.upperBound })
    }

    /// Returns the index of the step that holds `time`.
    func position(of time: Timestamp) -> Int {
        var low = 0
        var high = starts.count
        while high - low > 1 {
            let middle = (low + high) / 2
            if starts[middle] <= time { low = middle } else { high = middle }
        }
        return low
    }
}
