/// Turns a `$match` into a `where`. It may give a pointer as a bare id and a date as ISO text, or either in Parse's form.
struct MatchTranslation {
    private static let comparisons: Set = ["$eq", "$ne", "$lt", "$lte", "$gt", "$gte", "$in", "$nin"]

    let types: DocumentTypes
    let limits: Limits
    var keyPrefix = ""

    /// - Parameter match: An object, or the JSON text of one, as Parse-Swift sends it.
    func constraints(from match: JSON) throws(ParseError) -> JSON {
        try clauses(try Where.object(from: match, limits: limits))
    }

    private func clauses(_ match: JSONObject) throws(ParseError) -> JSON {
        let members = try match.map { key, value throws(ParseError) -> JSONObject.Member in
            guard key.utf8.first == UInt8(ascii: "$") else {
                let path = try Document.path(key)
                return (keyPrefix + path, try constraint(value, on: types.byPath[path]))
            }
            guard ["$and", "$or", "$nor"].contains(key), let branches = value.array else { return (key, value) }
            return (
                key, .array(try branches.map { branch throws(ParseError) in try branch.object.map(clauses) ?? branch })
            )
        }
        let translated = JSONObject(members)
        // Two keys can name one field, as `_id` and `objectId` do.
        return translated.count == members.count
            ? .object(translated) : ["$and": .array(members.map { [$0.key: $0.value] })]
    }

    private func constraint(_ value: JSON, on type: FieldType?) throws(ParseError) -> JSON {
        guard let operators = value.object else { return try typed(value, as: type) }
        let members = try operators.map { name, operand throws(ParseError) -> JSONObject.Member in
            (name, Self.comparisons.contains(name) ? try typed(operand, as: type) : operand)
        }
        return .object(JSONObject(members))
    }

    private func typed(_ value: JSON, as type: FieldType?) throws(ParseError) -> JSON {
        switch (value, type) {
        case (.array(let elements), _):
            return .array(try elements.map { element throws(ParseError) in try typed(element, as: type) })
        case (.string(let text), .pointer(let className)):
            return JSON(pointerTo: text.after(className + "$") ?? text, in: className)
        case (.string(let text), .date):
            guard let time = Timestamp(iso: text) else { throw .badPipeline("\(text.quoted) is not an ISO 8601 time.") }
            return JSON(date: time)
        default:
            return value
        }
    }
}
