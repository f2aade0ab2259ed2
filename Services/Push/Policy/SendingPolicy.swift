import ParseCore
import Storage
import TimeZones

/// How often and when a device may be disturbed, parsed and checked.
struct SendingPolicy: Sendable {
    /// The most pushes that a device gets in each period of its calendar.
    struct Cap: Sendable {
        let max: Int
        let period: CalendarPeriod
    }

    /// The reason that is recorded for a device which a cap has stopped.
    static let cappedReason = "Capped"
    /// The reason that is recorded for a device which waits for quiet hours to end.
    static let quietReason = "QuietHours"
    /// A device's sends are stored one by one, so this bounds its row.
    static let highestCap = 1000

    let caps: [Cap]
    let quietHours: QuietHours?
    /// For devices whose own is missing or unknown.
    let defaultZone: Zone

    /// The route has refused unknown keys already.
    init(_ json: JSONObject) throws(ParseError) {
        caps = try Self.caps(json["caps"]?.nonNull ?? [])
        quietHours = try json["quietHours"]?.nonNull.map(QuietHours.init)
        if let name = json["defaultTimeZone"]?.nonNull {
            guard let zone = name.string.flatMap(Zone.init(name:)) else {
                let given = (name.string ?? name.text).quoted
                throw .invalidPush("defaultTimeZone is \(given), which is no known time zone, such as Europe/Lisbon.")
            }
            defaultZone = zone
        } else {
            defaultZone = .utc
        }
    }

    /// A host that does not know the default zone goes by UTC, so that this does not stop all sending there.
    init(stored json: JSONObject) throws(ParseError) {
        if let policy = try? SendingPolicy(json) {
            self = policy
        } else {
            self = try SendingPolicy(json.filter { $0.key != "defaultTimeZone" })
        }
    }

    var limitsNothing: Bool { caps.isEmpty && quietHours == nil }

    private static func caps(_ json: JSON) throws(ParseError) -> [Cap] {
        guard let list = json.array else {
            throw .invalidPush(#"caps must be a list, such as [{"max": 3, "per": "day"}]."#)
        }
        var caps: [Cap] = []
        for (index, cap) in list.enumerated() {
            guard let max = cap["max"]?.int, (1...highestCap).contains(max) else {
                throw .invalidPush("caps[\(index)].max must be a whole number from 1 to \(highestCap).")
            }
            guard let period = cap["per"]?.string.flatMap(CalendarPeriod.init) else {
                throw .invalidPush(#"caps[\#(index)].per must be "hour", "day" or "week"."#)
            }
            guard !caps.contains(where: { $0.period == period }) else {
                throw .invalidPush("caps has two for each \(period.rawValue). Give one of them.")
            }
            caps.append(Cap(max: max, period: period))
        }
        return caps
    }
}
