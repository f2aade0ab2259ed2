import FoundationEssentials
import FoundationInternationalization
import ParseModel

/// A time zone. It has a module of its own, because only the services that need zones should load their data.
package struct Zone: Sendable {
    package static let utc = Zone(zone: .gmt)

    private let zone: TimeZone

    package func offset(at time: Timestamp) -> Duration {
        .seconds(zone.secondsFromGMT(for: Date(timeIntervalSince1970: Double(time.seconds))))
    }

    /// When the clocks here show `wallClock`, which is given as if it were in UTC.
    ///
    /// A time that the clocks skip comes as much later as they jumped, and one that they repeat comes the first time.
    package func instant(showing wallClock: Timestamp) -> Timestamp {
        let (before, after) = (offset(at: wallClock - .seconds(86_400)), offset(at: wallClock + .seconds(86_400)))
        return wallClock - ([before, after].first { offset(at: wallClock - $0) == $0 } ?? before)
    }
}

extension Zone {
    /// - Parameter name: Such as `Europe/Lisbon`.
    package init?(name: String) {
        guard let zone = TimeZone(identifier: name) else { return nil }
        self.zone = zone
    }
}

/// Never called. `TimeZone` finds its zones in FoundationInternationalization at run time, so a static build leaves
/// that module out, and knows no zone, unless some code uses it by name. `package` keeps this from being optimised away.
package func keepZoneDataLinked() -> String { 0.5.formatted() }
