/// A `where` on an event's dimensions: each with the value that it must have, or null if it must be absent.
package struct DimensionFilter: Sendable {
    /// Names and values in the form in which an event's are stored.
    package let wanted: JSONObject

    /// Every event passes it.
    package static let any = DimensionFilter(wanted: [:])

    private init(wanted: JSONObject) { self.wanted = wanted }

    package init(_ json: JSON, limits: Limits) throws(ParseError) {
        let members = try Where.object(from: json, limits: limits).map { dimension, value throws(ParseError) in
            guard value.array == nil, value.object == nil || value.date != nil else {
                throw ParseError(.invalidQuery, "where maps each dimension to one value, and takes no operators.")
            }
            return (limits.eventText(dimension), value.isNull ? .null : limits.dimensionValue(value))
        }
        wanted = JSONObject(members)
    }

    package var isEmpty: Bool { wanted.isEmpty }

    package func matches(_ dimensions: JSON) -> Bool { wanted.allSatisfy { dimensions[$0.key] ?? .null == $0.value } }
}

extension Limits {
    /// Returns an event's name or value as it is stored: cut to the limit, between two Unicode scalars.
    package func eventText(_ text: String) -> String {
        guard text.utf8.count > eventTextBytes else { return text }
        var bytes = Array(text.utf8.prefix(eventTextBytes + 1))
        while let byte = bytes.popLast(), UTF8.isContinuation(byte) {}
        return String(decoding: bytes, as: UTF8.self)
    }

    package func dimensionValue(_ value: JSON) -> JSON {
        .string(eventText(value.string ?? value.dateText ?? value.text))
    }
}
