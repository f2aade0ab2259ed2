#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// An instant, in whole milliseconds since 1970, which is the precision of the wire format.
///
/// It reads and writes ISO 8601 itself, because Foundation misprints about half of all milliseconds and accepts
/// 30 February.
package struct Timestamp: Hashable, Comparable, Sendable {
    /// The years 0000 to 9999: what the wire format can spell, and far from where sums overflow.
    private static let range: ClosedRange<Int64> = -62_167_219_200_000...253_402_300_799_999
    private static let maxDistance = Duration.milliseconds(range.upperBound - range.lowerBound)

    static let millisecondsPerDay: Int64 = 86_400_000

    package static let epoch = Timestamp(milliseconds: 0)

    package let milliseconds: Int64

    package init(milliseconds: Int64) {
        self.milliseconds = min(max(milliseconds, Self.range.lowerBound), Self.range.upperBound)
    }

    package init?(seconds: Double) {
        guard let exact = Int64(exactly: (seconds * 1000).rounded()), Self.range.contains(exact) else { return nil }
        milliseconds = exact
    }

    package static var now: Timestamp {
        Timestamp(milliseconds: Int64(Date().timeIntervalSince1970 * 1000))
    }

    /// Whole seconds since 1970, rounded down.
    package var seconds: Int64 { (milliseconds - (milliseconds % 1000 + 1000) % 1000) / 1000 }

    package static func < (left: Timestamp, right: Timestamp) -> Bool { left.milliseconds < right.milliseconds }

    package static func + (time: Timestamp, duration: Duration) -> Timestamp {
        let (seconds, attoseconds) = min(max(duration, .zero - maxDistance), maxDistance).components
        return Timestamp(milliseconds: time.milliseconds + seconds * 1000 + attoseconds / 1_000_000_000_000_000)
    }

    package static func - (time: Timestamp, duration: Duration) -> Timestamp { time + (.zero - duration) }

    package static func - (later: Timestamp, earlier: Timestamp) -> Duration {
        .milliseconds(later.milliseconds - earlier.milliseconds)
    }
}

extension Timestamp: CustomStringConvertible {
    /// Reads ISO 8601. A time without a zone counts as UTC.
    package init?(iso text: String) {
        guard let time = ISOTime(text) else { return nil }
        self = time.instant
    }

    /// Always of the form `2031-04-05T06:07:08.090Z`, the only one that Android and Parse-Swift read.
    package var iso: String {
        let timeOfDay = (milliseconds - Self.range.lowerBound) % Self.millisecondsPerDay
        let date = CalendarDate(daysSince1970: Int((milliseconds - timeOfDay) / Self.millisecondsPerDay))
        var text: [UInt8] = []
        text.reserveCapacity(24)
        func append(_ value: Int, leadingPlace: Int, then separator: Unicode.Scalar) {
            for place in sequence(first: leadingPlace, next: { $0 > 1 ? $0 / 10 : nil }) {
                text.append(0x30 + UInt8(value / place % 10))
            }
            text.append(UInt8(ascii: separator))
        }
        append(date.year, leadingPlace: 1000, then: "-")
        append(date.month, leadingPlace: 10, then: "-")
        append(date.day, leadingPlace: 10, then: "T")
        append(Int(timeOfDay / 3_600_000), leadingPlace: 10, then: ":")
        append(Int(timeOfDay / 60_000 % 60), leadingPlace: 10, then: ":")
        append(Int(timeOfDay / 1000 % 60), leadingPlace: 10, then: ".")
        append(Int(timeOfDay % 1000), leadingPlace: 100, then: "Z")
        return String(decoding: text, as: UTF8.self)
    }

    /// The UTC date alone.
    package var isoDay: String { String(iso.prefix(10)) }

    package var description: String { iso }
}
