import ParseModel
import TimeZones

/// When a push goes to each device, and until when it is worth sending.
struct Schedule: Sendable {
    enum Start: Equatable, Sendable {
        case instant(Timestamp)
        /// A wall-clock time, to be read in each device's zone.
        case local(Timestamp)
    }

    enum Expiry: Equatable, Sendable {
        case time(Timestamp)
        case interval(seconds: Double)
    }

    /// No zone is further ahead of UTC.
    private static let earliestZone = Duration.seconds(14 * 3600)
    /// No zone is further behind.
    private static let latestZone = Duration.seconds(12 * 3600)

    let start: Start
    let expiry: Expiry?

    init(_ request: JSONObject, createdAt: Timestamp) throws(ParseError) {
        start =
            try request["push_time"]?.nonNull.map { value throws(ParseError) in try Self.start(value, "push_time") }
            ?? .instant(createdAt)
        switch (request["expiration_time"]?.nonNull, request["expiration_interval"]?.nonNull) {
        case (nil, nil):
            expiry = nil
        case (let time?, nil):
            expiry = .time(try Self.start(time, "expiration_time").time(in: nil))
        case (nil, let interval?):
            guard let seconds = interval.number, seconds > 0, seconds < 1e11 else {
                throw .invalidPush("expiration_interval must be a number of seconds above 0.")
            }
            expiry = .interval(seconds: seconds)
        case (_?, _?):
            throw .invalidPush("Give expiration_time or expiration_interval, not both.")
        }
    }

    /// When the first device anywhere can be due.
    var firstStart: Timestamp { isLocal ? start.time(in: nil) - Self.earliestZone : start.time(in: nil) }

    /// When the last device anywhere can be due.
    var lastStart: Timestamp { isLocal ? start.time(in: nil) + Self.latestZone : start.time(in: nil) }

    var isLocal: Bool { if case .local = start { true } else { false } }

    /// `pushTime` in the status row, where a local time is told by its lack of a `Z`.
    var text: String { String(start.time(in: nil).iso.dropLast(isLocal ? 1 : 0)) }

    func expiry(forStart start: Timestamp) -> Timestamp? {
        switch expiry {
        case nil: nil
        case .time(let time): time
        case .interval(let seconds): start + .milliseconds((seconds * 1000).rounded())
        }
    }

    private static func start(_ value: JSON, _ name: String) throws(ParseError) -> Start {
        if let instant = value.number.flatMap(Timestamp.init(seconds:)) ?? value.date { return .instant(instant) }
        guard let time = value.string.flatMap(ISOTime.init) else {
            throw .invalidPush("\(name) must be an ISO 8601 time, or seconds since 1970.")
        }
        return time.offset == nil ? .local(time.wallClock) : .instant(time.instant)
    }
}

extension Schedule.Start {
    /// A zone that is missing or unknown counts as UTC.
    func time(in zoneName: String?) -> Timestamp {
        switch self {
        case .instant(let time): time
        case .local(let wallClock): zoneName.flatMap(Zone.init(name:))?.instant(showing: wallClock) ?? wallClock
        }
    }
}

extension Timestamp {
    /// APNs reads an expiry of zero as "now or never", so that one never counts as passed.
    func hasPassed(at now: Timestamp) -> Bool { self != .epoch && self <= now }
}
