import ParseCore
import Storage
import TimeZones

/// A day is numbered by its date, from 1 January 1970, so it has the same number in every zone.
extension Zone {
    /// Returns the day that holds `time`.
    func day(of time: Timestamp) -> Int {
        let shown = TimeBucket.day.period(of: time + offset(at: time))
        // Clocks that go back past midnight show the old date again, but the new day has begun.
        return time < start(ofDay: shown + 1) ? shown : shown + 1
    }

    func start(ofDay day: Int) -> Timestamp { instant(showing: TimeBucket.day.start(of: day)) }
}
