/// Ends the test of one row that takes too long.
///
/// A search checks its time between rows. But a thousand patterns, each tried on every element of a long array, would
/// take hours within one row.
struct RowDeadline {
    /// What a step of the test counts as. The clock is read only after some work, so the usual row never reads it.
    enum Step: Int {
        case comparison = 1
        case clause = 64
        /// Its cost depends on the sizes of both the value and the condition, as with a pattern.
        case search = 1024
    }

    private static let maxTime = Duration.seconds(2)
    /// No step takes much longer than this, so a longer gap means that the whole process was held up.
    private static let maxCountedGap = Duration.milliseconds(100)

    private var workSinceCheck = 0
    private var lastCheck: ContinuousClock.Instant?
    private var timeSpent = Duration.zero

    /// Call it before the step.
    mutating func check(before step: Step) throws(ParseError) {
        workSinceCheck += step.rawValue
        guard workSinceCheck >= Step.search.rawValue else { return }
        workSinceCheck = 0
        let now = ContinuousClock.now
        timeSpent += min(now - (lastCheck ?? now), Self.maxCountedGap)
        lastCheck = now
        guard timeSpent <= Self.maxTime else {
            throw ParseError(.pastLimit, "Testing one row against where is past the limit of \(Self.maxTime).")
        }
    }
}
