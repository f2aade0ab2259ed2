/// An event's time and the steps that it fits, under a small number. A funnel holds millions, so each takes eight bytes.
/// They sort by that number, and then by time.
struct PackedEvent: Comparable {
    /// How many numbers the top eleven bits tell apart.
    static let numberCount = 2048

    private static let numberShift = 53
    private static let timeShift = 10
    /// In the year 2248.
    private static let maxTime: Int64 = 1 << 43 - 1

    private let bits: UInt64

    /// - Parameter time: Milliseconds since 1970.
    init(number: Int, time: Int64, fits: StepSet = []) {
        let timeBits = UInt64(min(max(time, 0), Self.maxTime)) << Self.timeShift
        bits = UInt64(number) << Self.numberShift | timeBits | UInt64(fits.rawValue)
    }

    /// In a `FunnelPass`, its visitor's place in its block. In a `FunnelPath`, the step that it is a candidate for.
    var number: Int { Int(bits >> Self.numberShift) }
    var time: Int64 { Int64(bits >> Self.timeShift & UInt64(Self.maxTime)) }
    var fits: StepSet { StepSet(rawValue: UInt16(bits & (1 << Self.timeShift - 1))) }

    static func < (left: PackedEvent, right: PackedEvent) -> Bool { left.bits < right.bits }
}
