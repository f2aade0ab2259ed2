/// What a write does to one value: a plain value, or an `{"__op":…}`.
package enum Operation: Equatable, Sendable {
    case set(JSON)
    case delete
    case increment(JSON)
    case add([JSON])
    case addUnique([JSON])
    case remove([JSON])
    /// A row stores no value for a relation, so applying this leaves none.
    case relation(RelationChange)

    /// - Parameter check: Checks a value, and gives it as it is to be stored.
    package init(
        _ json: JSON, check: (JSON) throws(ParseError) -> JSON = { value throws(ParseError) in try value.normalized() }
    ) throws(ParseError) {
        guard let name = json["__op"] else {
            self = .set(try check(json))
            return
        }
        func objects() throws(ParseError) -> [JSON] {
            guard let objects = try check(json["objects"] ?? .null).array else {
                throw ParseError(.invalidJSON, "The operator \(name) needs objects, an array.")
            }
            return objects
        }
        switch name {
        case "Delete": self = .delete
        case "Add": self = .add(try objects())
        case "AddUnique": self = .addUnique(try objects())
        case "Remove": self = .remove(try objects())
        case "Increment":
            guard let amount = json["amount"], amount.number != nil else {
                throw ParseError(.invalidJSON, "The operator Increment needs amount, a number.")
            }
            self = .increment(amount)
        case "Batch", "AddRelation", "RemoveRelation":
            throw ParseError(.unsupportedOperator, "The operator \(name) is not supported.")
        default:
            throw ParseError(.invalidJSON, "Unknown operator: \((name.string ?? name.text).quoted).")
        }
    }

    /// The type that the operation leaves behind, if any.
    var resultType: FieldType? {
        switch self {
        case .set(let value): FieldType(of: value)
        case .delete: nil
        case .increment: .number
        case .add, .addUnique, .remove: .array
        case .relation(let change): change.targetClass.map(FieldType.relation(to:))
        }
    }

    /// Whether the result depends on the stored value. The caller cannot know such a result, so the reply holds it.
    var isRelative: Bool {
        switch self {
        case .set, .delete, .relation: false
        case .increment, .add, .addUnique, .remove: true
        }
    }

    /// The new value, or nil for none. `name` is for errors.
    package func applied(to stored: JSON?, name: @autoclosure () -> String) throws(ParseError) -> JSON? {
        let stored = stored?.nonNull
        if isRelative, let stored, let found = FieldType(of: stored), let needed = resultType, found != needed {
            throw ParseError(
                .wrongType, "The operator needs \(name().quoted) to be of type \(needed), but it is \(found).")
        }
        let elements = stored?.array ?? []
        switch self {
        case .set(let value):
            return value
        case .delete, .relation:
            return nil
        case .increment(let amount):
            guard let sum = (stored ?? 0).adding(amount) else {
                throw ParseError(
                    .invalidJSON, "The increment of \(name().quoted) overflows, or would round a 64-bit integer.")
            }
            return sum
        case .add(let objects):
            return .array(elements + objects)
        case .addUnique(let objects):
            var seen = Set(elements)
            return .array(elements + objects.filter { seen.insert($0).inserted })
        case .remove(let objects):
            let removed = Set(objects)
            return .array(elements.filter { !removed.contains($0) })
        }
    }
}
