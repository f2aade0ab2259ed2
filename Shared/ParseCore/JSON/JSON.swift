/// A JSON value. Unlike `String`'s own comparison, equality goes by bytes, as Parse's does.
package enum JSON: Sendable {
    case null
    case bool(Bool)
    case number(Double)
    /// A 64-bit integer that no `Double` holds. Make it with `init(_:)`, so that each number has only one form.
    indirect case largeInteger(ExactInteger)
    case string(String)
    case array([JSON])
    case object(JSONObject)

    package var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
    package var string: String? { if case .string(let value) = self { value } else { nil } }
    package var array: [JSON]? { if case .array(let value) = self { value } else { nil } }
    package var object: JSONObject? { if case .object(let value) = self { value } else { nil } }
    package var isNull: Bool { if case .null = self { true } else { false } }

    /// The nearest `Double`, for quantities. It rounds a large integer, so do not store it in the value's place.
    package var number: Double? {
        switch self {
        case .number(let value): value
        case .largeInteger(let value): value.nearestDouble
        default: nil
        }
    }

    /// The number, if it is whole and small enough that sums of a few such cannot overflow.
    package var int: Int? {
        if case .number(let value) = self, abs(value) <= 0x1p53 { Int(exactly: value) } else { nil }
    }

    /// The value, unless it is null: for optional settings and parameters, where null means absent.
    package var nonNull: JSON? { isNull ? nil : self }

    /// The object, also when it is spelled `[]`, as PHP spells an empty one.
    package var objectOrEmptyList: JSONObject? { array?.isEmpty == true ? [:] : object }

    package subscript(key: String) -> JSON? { object?[key] }
}

extension JSON: Hashable {
    package static func == (left: JSON, right: JSON) -> Bool {
        switch (left, right) {
        case (.null, .null): true
        case (.bool(let left), .bool(let right)): left == right
        case (.number(let left), .number(let right)): left == right
        case (.largeInteger(let left), .largeInteger(let right)): left == right
        case (.string(let left), .string(let right)): left.hasSameBytes(as: right)
        case (.array(let left), .array(let right)): left == right
        case (.object(let left), .object(let right)): left == right
        default: false
        }
    }

    /// Kinds and lengths count, or a caller could send thousands of lists that hash alike, such as all those of
    /// nulls and zeros, and a set of them would take quadratic time.
    package func hash(into hasher: inout Hasher) {
        func combine(_ kind: UInt8, _ content: some Hashable) {
            hasher.combine(kind)
            hasher.combine(content)
        }
        switch self {
        case .null: combine(0, false)
        case .bool(let value): combine(1, value)
        case .number(let value): combine(2, value)
        case .largeInteger(let value): combine(6, value)
        case .array(let value): combine(3, value)
        case .object(let value): combine(4, value)
        case .string(var value):
            combine(5, value.utf8.count)
            value.withUTF8 { hasher.combine(bytes: UnsafeRawBufferPointer($0)) }
        }
    }
}

extension JSON: ExpressibleByStringInterpolation, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByBooleanLiteral, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    package init(stringLiteral value: String) { self = .string(value) }
    package init(integerLiteral value: Int) { self.init(value) }
    package init(floatLiteral value: Double) { self = .number(value) }
    package init(booleanLiteral value: Bool) { self = .bool(value) }
    package init(arrayLiteral elements: JSON...) { self = .array(elements) }
    package init(dictionaryLiteral members: (String, JSON)...) { self = .object(JSONObject(members)) }
}
