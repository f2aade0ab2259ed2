import ParseCore
import Storage

/// The events that a goal or a guard counts: `{event, where, source, sum}`.
package struct TrackedEvent: Sendable {
    package static let keys = ["event", "where", "source", "sum"]

    package let name: String
    /// The dimension whose values are added up.
    package let sum: String?
    private let filter: DimensionFilter
    private let source: EventSource

    /// It ignores other keys, which its caller has to read or refuse. An error's message starts with the key at fault,
    /// so that the caller can put `goal.` before it.
    package init(_ definition: JSONObject, limits: Limits) throws(ParseError) {
        name = try limits.nameOfDeviceEvent(definition["event"], in: "event")
        sum = try limits.dimensionName(definition["sum"], in: "sum")
        filter = try DimensionFilter(whereOf: definition, limits: limits)
        source = try EventSource(definition["source"])
    }

    /// It is the same for all definitions that mean the same.
    package var definition: JSONObject {
        var definition: JSONObject = ["event": .string(name)]
        if !filter.isEmpty {
            let members = filter.wanted.map { ($0.key, $0.value) }
            definition["where"] = .object(JSONObject(members.sorted { $0.0.sortsByBytes(before: $1.0) }))
        }
        if source != .any { definition["source"] = .string(source.rawValue) }
        definition["sum"] = sum.map(JSON.string)
        return definition
    }

    /// Whether an event of this name counts. One whose time was replaced for being too old happened long before that.
    func matches(_ event: Event) -> Bool {
        !event.wasTooOld && source.includes(isFromClient: event.isFromClient)
            && filter.matches(.object(event.dimensions))
    }

    /// Nil without a `sum`, or if the event's value is missing or no number.
    func amount(of event: Event) -> Amount? { sum.flatMap { event.dimensions[$0]?.string }.flatMap { Amount($0) } }
}
