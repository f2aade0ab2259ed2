import AnalyticsModel
import ParseCore

/// The `goal` of a push, parsed and checked: the event that the push is meant to cause, and how soon.
struct Goal: Sendable {
    static let keys = TrackedEvent.keys + ["withinSeconds"]

    private static let defaultSeconds = 86_400.0
    private static let maxSeconds = 366 * 86_400

    let event: TrackedEvent
    /// The length of each device's window.
    let length: Duration
    /// As the report gives it.
    let definition: JSONObject

    init(_ json: JSON, limits: Limits) throws(ParseError) {
        guard let object = json.object else { throw .invalidPush("goal must be an object with event.") }
        let within = object["withinSeconds"]?.nonNull ?? .number(Self.defaultSeconds)
        guard let seconds = within.number, seconds >= 0.001, seconds <= Double(Self.maxSeconds) else {
            throw .invalidPush("goal.withinSeconds must be a number of seconds above 0, up to \(Self.maxSeconds).")
        }
        do {
            event = try TrackedEvent(object, limits: limits)
        } catch {
            throw .invalidPush("goal.\(error.message)")
        }
        length = .milliseconds((seconds * 1000).rounded())
        definition = event.definition.merging(["withinSeconds": within])
    }
}

extension PushRequest {
    /// What a measurement keeps of the push. Results under other settings cannot be added to its own.
    var measurementSettings: JSONObject? {
        goal.map { ["goal": .object($0.definition), "holdout_percent": .number(holdoutPercent ?? 0)] }
    }
}
