import ParseCore
import Platform
import RegexMatching

/// Limits the processor time that one client's queries take, since all other subscribers wait meanwhile.
///
/// One row can take minutes to test against a thousand patterns, so the time is checked after each clause and before
/// each search of a pattern. Only the thread that delivers events may use it.
final class MatchTimer: Sendable {
    struct TimeIsUp: Error {}

    /// The clock is much cheaper to read than the processor time, which cannot run out before the clock does.
    private let deadline = Locked((byClock: ContinuousClock.now, byProcessor: Duration.zero))

    func start(allowing time: Duration) {
        deadline.withLock { $0 = (.now + time, BlockingThread.processorTime + time) }
    }

    var isUp: Bool {
        let deadline = deadline.current
        return .now > deadline.byClock && BlockingThread.processorTime > deadline.byProcessor
    }

    func test(_ row: ParseObject, against filter: Filter) throws -> Bool {
        switch filter {
        case .all(let filters): return try filters.allSatisfy { try test(row, against: $0) }
        case .any(let filters, _): return try filters.contains { try test(row, against: $0) }
        case .none(let filters, _): return try !filters.contains { try test(row, against: $0) }
        default: return try test(row, againstClause: filter)
        }
    }

    private func test(_ row: ParseObject, againstClause clause: Filter) throws -> Bool {
        let result = Result { try clause.matches(row) }
        guard !isUp else { throw TimeIsUp() }
        return try result.get()
    }
}

/// Compiles patterns as a find does, except that their searches give up once a timer's time is up.
final class TimedRegexEngine: RegexEngine {
    private struct TimedRegex: CompiledRegex {
        let regex: any CompiledRegex
        let timer: MatchTimer

        func search(in text: String) -> RegexSearchResult { timer.isUp ? .exceededStepLimit : regex.search(in: text) }
    }

    /// PCRE2 compiles no pattern to more than this.
    private static let maxCompiledBytes = 64 << 10

    private let timer: MatchTimer
    private let size = Locked(0)

    init(timer: MatchTimer) { self.timer = timer }

    /// The most that its patterns can take beyond what their text suggests.
    var compiledSize: Int { size.current }

    func compile(_ source: String, options: Set<RegexOption>, stepLimit: Int) throws(RegexSyntaxError)
        -> any CompiledRegex
    {
        // A group with a count, as in `(ab){1000}`, is compiled as that many copies.
        if source.containsBytes(of: ")"), source.containsBytes(of: "{") {
            size.withLock { $0 += Self.maxCompiledBytes }
        }
        let regex = try PCRE2Engine.pcre2.compile(source, options: options, stepLimit: stepLimit)
        return TimedRegex(regex: regex, timer: timer)
    }
}
