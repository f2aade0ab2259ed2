import ParseCore

/// Finds the first key, at any depth, that is not accepted, and refuses it by name.
///
/// It runs only on incoming requests, never on stored data, which an earlier version may have let through. A value of
/// the wrong type is left for the code that reads it to refuse.
struct KeyCheck {
    /// The SDKs send a subquery with all of a query's options. Parse Server ignores them, and so does Belfry.
    private static let subquery: [AcceptedKey] =
        ["className", .constraints, "_method", "fields", "trace", "watch"] + .findOptions
    private static let selection: [AcceptedKey] = [AcceptedKey("query", holding: .object(subquery)), "key"]
    private static let operands: [String: [AcceptedKey]] = [
        "$inQuery": subquery, "$notInQuery": subquery, "$select": selection, "$dontSelect": selection,
        "$within": ["$box"], "$geoWithin": ["$polygon", "$centerSphere"], "$geoIntersects": ["$point"],
    ]
    private static let operators: [JSON: [AcceptedKey]] = [
        "Delete": ["__op"], "Increment": ["__op", "amount"], "Add": ["__op", "objects"],
        "AddUnique": ["__op", "objects"], "Remove": ["__op", "objects"], "AddRelation": ["__op", "objects"],
        "RemoveRelation": ["__op", "objects"], "Batch": ["__op", "ops"],
    ]

    let code: ParseError.Code
    let limits: Limits
    /// The nesting so far. It carries over into JSON that is embedded in a string, so embedding cannot evade the limit.
    var depth = 0

    /// - Parameter place: Names the object in an error.
    func check(_ object: JSONObject, against keys: [AcceptedKey], in place: @autoclosure () -> String)
        throws(ParseError)
    {
        for (name, value) in object {
            guard let key = keys.first(where: { $0.name == name }) else {
                throw ParseError(code, "\(place()) does not take \(name.quoted). \(Self.hint(for: name, among: keys))")
            }
            try check(value, as: key)
        }
    }

    /// - Parameter fields: The caller's own names, each with a value or an `{"__op":…}`.
    func checkOperators(in fields: JSONObject) throws(ParseError) {
        for (name, value) in fields {
            guard let keys = value["__op"].flatMap({ Self.operators[$0] }) else { continue }
            try check(value.object ?? [:], against: keys, in: "The operator on \(name.quoted)")
        }
    }

    private func check(_ value: JSON, as key: AcceptedKey) throws(ParseError) {
        switch key.content {
        case .anything:
            break
        case .object(let keys):
            try check(value.object ?? [:], against: keys, in: key.name)
        case .list(let keys):
            for (position, element) in (value.array ?? []).enumerated() {
                try check(element.object ?? [:], against: keys, in: "\(key.name)[\(position)]")
            }
        case .map(let keys):
            for (name, member) in value.object ?? [:] {
                try check(member.object ?? [:], against: keys, in: "\(name.quoted) in \(key.name)")
            }
        case .operations:
            try checkOperators(in: value.object ?? [:])
        case .constraints:
            try checkConstraints(value)
        }
    }

    /// The query's parser refuses an unknown operator. This looks inside the operands.
    private func checkConstraints(_ json: JSON) throws(ParseError) {
        guard depth <= limits.jsonDepth else { throw .pastLimit("The depth of where", limits.jsonDepth, "jsonDepth") }
        let inner = KeyCheck(code: code, limits: limits, depth: depth + 1)
        var clauses = json.object
        if let text = json.string { clauses = try limits.jsonIfWellFormed(text, subject: "where")?.object }
        for (_, constraint) in clauses ?? [:] {
            for branch in constraint.array ?? [] { try inner.checkConstraints(branch) }
            guard let operators = constraint.object else { continue }
            for (name, operand) in operators { try inner.checkOperand(operand, of: name) }
            try requireAtMostOne(of: operators.keys.filter { $0.hasPrefix("$maxDistance") })
        }
    }

    private func checkOperand(_ operand: JSON, of name: String) throws(ParseError) {
        if let object = operand.object {
            let keys = object["$relativeTime"] == nil ? Self.operands[name] : ["$relativeTime"]
            if let keys { try check(object, against: keys, in: name.quoted) }
            if name == "$geoWithin" { try requireAtMostOne(of: object.keys) }
        } else if name == "$all" {
            for item in operand.array ?? [] where item["$regex"] != nil {
                try check(item.object ?? [:], against: ["$regex"], in: "A pattern in $all")
            }
        }
    }

    private func requireAtMostOne(of alternatives: [String]) throws(ParseError) {
        guard alternatives.count > 1 else { return }
        throw ParseError(code, "Give \(alternatives[0].quoted) or \(alternatives[1].quoted), not both.")
    }

    /// Suggests the closest accepted key, or lists them all if none is close.
    private static func hint(for name: String, among keys: [AcceptedKey]) -> String {
        let names = keys.map(\.name)
        guard !names.isEmpty else { return "It takes no parameters." }
        let given = letters(of: name)
        let distances = names.map { (name: $0, edits: letters(of: $0).difference(from: given).count) }
        guard let nearest = distances.min(by: { $0.edits < $1.edits }), nearest.edits <= min(2, given.count / 2) else {
            return "It takes \(names.joined(separator: ", "))."
        }
        return "Did you mean \(nearest.name)?"
    }

    /// Drops case and punctuation, so that `pushTime`, `push-time` and `push_time` compare as equal.
    private static func letters(of name: String) -> [UInt8] {
        name.utf8.prefix(64).filter { $0.isLetter || $0.isDigit }.map { $0 | 0x20 }
    }
}
