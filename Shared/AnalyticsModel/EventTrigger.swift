import ParseCore
import Storage

/// An automation's `trigger` that names an event. Ingest picks events by it, and the push service acts on them.
package struct EventTrigger: Sendable {
    package static let keys = [
        "event", "where", "delaySeconds", "cancelOn", "key", "cooldownSeconds", "once", "source",
    ]

    private static let maxCancelEvents = 20
    private static let secondsPerYear = 366 * 86_400

    package let event: String
    package let delay: Duration
    package let cancelOn: [String]
    package let cooldown: Duration
    package let isOnce: Bool
    /// The dimension whose values each wait by themselves.
    private let keyDimension: String?
    private let filter: DimensionFilter
    private let source: EventSource

    package init(_ trigger: JSONObject, limits: Limits) throws(ParseError) {
        do {
            event = try limits.nameOfDeviceEvent(trigger["event"], in: "event")
            keyDimension = try limits.dimensionName(trigger["key"], in: "key")
            filter = try DimensionFilter(whereOf: trigger, limits: limits)
            source = try EventSource(trigger["source"])
            cancelOn = try Self.cancelEvents(in: trigger, limits: limits)
        } catch {
            throw Self.error(error.message)
        }
        delay = try Self.duration("delaySeconds", in: trigger, max: Self.secondsPerYear) ?? .zero
        cooldown = try Self.duration("cooldownSeconds", in: trigger, max: 10 * Self.secondsPerYear) ?? .seconds(86_400)
        guard !cancelOn.contains(event) else {
            throw Self.error("cancelOn has \(event.quoted) itself, so each trigger would cancel itself.")
        }
        guard let isOnce = (trigger["once"]?.nonNull ?? false).bool else {
            throw Self.error("once must be true or false.")
        }
        self.isOnce = isOnce
    }

    /// Whether an event of the trigger's name starts a wait.
    package func isTriggered(byDimensions dimensions: JSONObject, isFromClient: Bool) -> Bool {
        counts(isFromClient: isFromClient) && filter.matches(.object(dimensions))
    }

    /// Whether events from that source count at all.
    package func counts(isFromClient: Bool) -> Bool { source.includes(isFromClient: isFromClient) }

    /// An event's value of the `key` dimension. It is null if the event has none, or the trigger has no `key`.
    package func key(in dimensions: JSONObject) -> JSON { keyDimension.flatMap { dimensions[$0] } ?? .null }

    private static func cancelEvents(in trigger: JSONObject, limits: Limits) throws(ParseError) -> [String] {
        guard let names = (trigger["cancelOn"]?.nonNull ?? []).array, names.count <= maxCancelEvents else {
            throw ParseError(.invalidQuery, "cancelOn must be a list of up to \(maxCancelEvents) events' names.")
        }
        guard !names.contains(.string(Automation.installedEvent)) else {
            throw ParseError(
                .invalidQuery, "cancelOn cannot have \(Automation.installedEvent), which comes before any push.")
        }
        return try names.map { json throws(ParseError) in try limits.nameOfDeviceEvent(json, in: "cancelOn") }
    }

    private static func duration(_ key: String, in trigger: JSONObject, max: Int) throws(ParseError) -> Duration? {
        guard let value = trigger[key]?.nonNull else { return nil }
        guard let seconds = value.number, seconds >= 0, seconds <= Double(max) else {
            throw error("\(key) must be a number of seconds from 0 to \(max).")
        }
        return .milliseconds((seconds * 1000).rounded())
    }

    private static func error(_ message: String) -> ParseError { ParseError(.invalidPush, "trigger.\(message)") }
}
