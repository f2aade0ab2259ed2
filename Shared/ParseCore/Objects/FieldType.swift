/// The type of a column. The first value that is written to a field fixes it.
package enum FieldType: Equatable, Sendable, CustomStringConvertible {
    case string, number, boolean, array, object, date, geoPoint, bytes, polygon, file, acl
    case pointer(to: String)
    /// A set of rows of that class. Its members are stored beside the row, and not in it.
    case relation(to: String)

    private static let plainTypes: [FieldType] = [
        .string, .number, .boolean, .array, .object, .date, .geoPoint, .bytes, .polygon, .file, .acl,
    ]

    /// The type of a normalised value; nil for null, which fits every column.
    package init?(of value: JSON) {
        switch value {
        case .null: return nil
        case .bool: self = .boolean
        case .number, .largeInteger: self = .number
        case .string: self = .string
        case .array: self = .array
        case .object:
            self = value.pointer.map { .pointer(to: $0.className) } ?? value.typeName.flatMap(Self.named) ?? .object
        }
    }

    /// Reads a schema's `{"type":…}`.
    init(definition: JSON) throws(ParseError) {
        let name = definition["type"]?.string ?? ""
        if let type = Self.named(name) {
            self = type
            return
        }
        guard name == "Pointer" || name == "Relation" else {
            throw ParseError(.wrongType, "Invalid field type: \(name.quoted).")
        }
        guard let target = definition["targetClass"]?.string else {
            throw ParseError(.missingField, "The type \(name) needs a targetClass.")
        }
        let targetName = try ParseClass(name: target).name
        self = name == "Pointer" ? .pointer(to: targetName) : .relation(to: targetName)
    }

    /// The class of a relation's members; nil for any other type.
    package var relationTarget: String? { if case .relation(let target) = self { target } else { nil } }

    private static func named(_ name: String) -> FieldType? { plainTypes.first { $0.description == name } }

    var definition: JSONObject {
        switch self {
        case .pointer(let target): ["type": "Pointer", "targetClass": .string(target)]
        case .relation(let target): ["type": "Relation", "targetClass": .string(target)]
        default: ["type": .string(description)]
        }
    }

    package var description: String {
        switch self {
        case .string: "String"
        case .number: "Number"
        case .boolean: "Boolean"
        case .array: "Array"
        case .object: "Object"
        case .date: "Date"
        case .geoPoint: "GeoPoint"
        case .bytes: "Bytes"
        case .polygon: "Polygon"
        case .file: "File"
        case .acl: "ACL"
        case .pointer(let target): "Pointer<\(target)>"
        case .relation(let target): "Relation<\(target)>"
        }
    }
}
