import ParseCore
import Storage
import TimeZones

/// The ranges of a list of top events: the one asked for, and the one that it is compared with.
struct ComparedRanges: Sendable {
    static let parameterNames = ["from", "to", "last", "step", "tz"]

    /// Both are whole quarter hours, which the rollups can answer for.
    let current: Range<Timestamp>
    let previous: Range<Timestamp>

    init(_ parameters: JSONObject, now: Timestamp, limits: Limits) throws(ParseError) {
        let zone = try parameters.zone(now: now)
        let step: Timeline.Step = try parameters.choice("step") ?? .day
        let asked = try step.range(parameters, zone: zone, now: now, limits: limits)
        let start = TimeBucket.quarterHour.roundingDown(asked.lowerBound)
        let end = asked.isEmpty ? start : TimeBucket.quarterHour.roundingUp(asked.upperBound)
        current = start..<end

        // It moves by whole days of the zone's clock, so both ranges have the same times of day.
        func wallClock(_ time: Timestamp) -> Timestamp { time + zone.offset(at: time) }
        // Dividing one `Duration` by another is not exact, and 30 days would be rounded up to 31.
        let days = max(1, Int((wallClock(end).seconds - wallClock(start).seconds + 86_399) / 86_400))
        func movedBack(_ time: Timestamp) -> Timestamp {
            let moved = zone.instant(showing: wallClock(time) - .seconds(86_400) * days)
            return max(TimeBucket.quarterHour.roundingDown(moved), .epoch)
        }
        let endSoFar = min(end, TimeBucket.quarterHour.roundingUp(now + .milliseconds(1)))
        previous = movedBack(start)..<max(movedBack(start), movedBack(endSoFar))
    }
}
