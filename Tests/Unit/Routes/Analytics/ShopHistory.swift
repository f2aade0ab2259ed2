import Foundation
import ParseCore
import TestSupport
import Testing

/// A shop's random events, in no order of time, and plain recounts of them. The calendar is Foundation's, and amounts
/// are whole thousandths, so the recounts share no arithmetic with Belfry.
struct ShopHistory {
    struct Event {
        let name: String
        let at: Timestamp
        let installationId: String?
        let dimensions: JSONObject
        /// Nil if it has no amount that is a number.
        let thousandths: Int?

        var json: JSON {
            var json: JSONObject = ["name": .string(name), "at": .string(at.iso), "dimensions": .object(dimensions)]
            json["installationId"] = installationId.map(JSON.string)
            return .object(json)
        }

        func matches(name: String?, filter: JSONObject) -> Bool {
            (name ?? self.name) == self.name && filter.allSatisfy { dimensions[$0.key] ?? .null == $0.value }
        }
    }

    /// Their clocks change at midnight, by half an hour, or never; and they lie from 11 hours behind UTC to 14 ahead.
    static let zones = [
        "UTC", "America/New_York", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu",
        "Pacific/Kiritimati", "Pacific/Pago_Pago", "Europe/Lisbon",
    ]
    /// 20 February 2025.
    static let start = Timestamp(milliseconds: 20_139 * 86_400_000)
    static let dayCount = 50
    /// Changes of the clocks, and starts of months and weeks.
    private static let edges = ["2025-03-01", "2025-03-09", "2025-03-30", "2025-03-31", "2025-04-01", "2025-04-06"]
        .compactMap(Timestamp.init(iso:))

    var random: SeededRandom
    private(set) var events: [Event] = []

    init(seed: UInt64) { random = SeededRandom(seed: seed) }

    mutating func more(_ count: Int) -> [JSON] {
        let new = (0..<count).map { _ in event() }
        events += new
        return new.map(\.json)
    }

    /// Half are within 15 hours of an edge, and many are at the very start or end of a quarter hour, so some are equal.
    mutating func time() -> Timestamp {
        let isNearEdge = random.number(below: 2) == 0
        let first = isNearEdge ? random.pick(Self.edges) - .seconds(15 * 3600) : Self.start
        let quarter = first + .seconds(900 * random.number(below: isNearEdge ? 120 : 96 * Self.dayCount))
        return quarter + .milliseconds(random.pick([0, 0, 899_999, random.number(below: 900_000)]))
    }

    mutating func filter() -> JSONObject {
        random.pick([[:], [:], [:], ["currency": "EUR"], ["currency": .null], ["currency": "USD", "amount": "0.1"]])
    }

    private mutating func event() -> Event {
        let number = random.number(below: 200_000) - 20_000
        let written = "\(number < 0 ? "-" : "")\(abs(number) / 1000).\(String(abs(number) % 1000 + 1000).dropFirst())"
        let amounts: [(value: JSON?, thousandths: Int?)] = [
            (.string(written), number), (.string(written), number), (.string(written), number), ("0.1", 100),
            ("2e1", 20_000), ("9,99", nil), (nil, nil),
        ]
        let amount = random.pick(amounts)
        var dimensions: JSONObject = [:]
        dimensions["amount"] = amount.value
        dimensions["currency"] = random.pick([nil, "EUR", "EUR", "USD"])
        let device = random.number(below: 1 + random.number(below: 200))
        return Event(
            name: random.pick(["Paid", "Paid", "Viewed"]), at: time(),
            installationId: device % 10 == 3 ? nil : "device-\(device)", dimensions: dimensions,
            thousandths: amount.thousandths)
    }
}

/// One zone's calendar, with weeks from Monday.
struct LocalCalendar {
    private var calendar = Calendar(identifier: .iso8601)

    init(zone: String) throws {
        calendar.timeZone = try #require(TimeZone(identifier: zone))
        calendar.firstWeekday = 2
    }

    /// The days since 1970 of the date that the zone shows.
    func day(of time: Timestamp) -> Int {
        (Int(time.seconds) + calendar.timeZone.secondsFromGMT(for: Self.date(time))) / 86_400
    }

    /// The start of each day, week or month that the range touches.
    func starts(of step: String, in range: Range<Timestamp>) throws -> [Timestamp] {
        let component: Calendar.Component = step == "day" ? .day : step == "week" ? .weekOfYear : .month
        var starts: [Timestamp] = []
        var time = range.lowerBound
        while time < range.upperBound {
            let interval = try #require(calendar.dateInterval(of: component, for: Self.date(time)))
            starts.append(try #require(Timestamp(seconds: interval.start.timeIntervalSince1970)))
            time = try #require(Timestamp(seconds: interval.end.timeIntervalSince1970))
        }
        return starts
    }

    private static func date(_ time: Timestamp) -> Date { Date(timeIntervalSince1970: Double(time.seconds)) }
}
