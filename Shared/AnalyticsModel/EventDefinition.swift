import ParseCore
import Storage

// The keys that a trigger, a goal and a guard have in common. Each error's message starts with the key at fault.

/// Whose events count.
enum EventSource: String, Sendable {
    case any
    /// Only those that were sent with a key, since any phone can send any event.
    case server

    init(_ json: JSON?) throws(ParseError) {
        guard let source = (json?.nonNull ?? "any").string.flatMap(Self.init(rawValue:)) else {
            throw ParseError(.invalidQuery, #"source must be "any" or "server"."#)
        }
        self = source
    }

    func includes(isFromClient: Bool) -> Bool { self == .any || !isFromClient }
}

extension DimensionFilter {
    package init(whereOf definition: JSONObject, limits: Limits) throws(ParseError) {
        do {
            try self.init(definition["where"]?.nonNull ?? [:], limits: limits)
        } catch {
            throw ParseError(.invalidQuery, "where is faulty. \(error.message)")
        }
    }
}

extension Limits {
    /// The name of an event that installations can have, as it is stored.
    package func nameOfDeviceEvent(_ json: JSON?, in key: String) throws(ParseError) -> String {
        guard let name = json?.string, !name.isEmpty else {
            throw ParseError(.invalidQuery, "\(key) must name an event.")
        }
        guard Event.BuiltIn(rawValue: name) == nil else {
            throw ParseError(
                .invalidQuery, "\(key) cannot be \(name), which is only counted, and names no installation.")
        }
        return eventText(name)
    }

    /// The name as it is stored, or nil if none is given.
    func dimensionName(_ json: JSON?, in key: String) throws(ParseError) -> String? {
        guard let json = json?.nonNull else { return nil }
        guard let name = json.string, !name.isEmpty else {
            throw ParseError(.invalidQuery, "\(key) must be a dimension's name.")
        }
        return eventText(name)
    }
}
