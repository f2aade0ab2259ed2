import Foundation
internal import ParseCore

/// The fields that a query can name: each of the model's properties, and the built-in ones.
@dynamicMemberLookup
public struct FieldsOf<Root: Model>: Sendable {
    /// The object's id. A local id works too.
    public var objectId: Field<String> { Field(path: .success("objectId")) }
    /// When the object was created.
    public var createdAt: Field<Date> { Field(path: .success("createdAt")) }
    /// When the object was last changed.
    public var updatedAt: Field<Date> { Field(path: .success("updatedAt")) }

    /// One of the model's optional properties.
    public subscript<Value>(dynamicMember keyPath: KeyPath<Root, Value?>) -> Field<Value> {
        Field(path: FieldName.of(keyPath))
    }

    /// One of the model's properties.
    @_disfavoredOverload
    public subscript<Value>(dynamicMember keyPath: KeyPath<Root, Value>) -> Field<Value> {
        Field(path: FieldName.of(keyPath))
    }

    /// A field by its name on the server, or a dotted path into one.
    public subscript<Value>(name: String, as type: Value.Type) -> Field<Value> { Field(path: .success(name)) }
}

/// A field in a query. Compare it with a value to make a ``Constraint``.
@dynamicMemberLookup
public struct Field<Value>: Sendable {
    let fieldPath: Result<String, BelfryError>

    init(path: Result<String, BelfryError>) { fieldPath = path }

    /// An optional property of a nested struct.
    public subscript<Part>(dynamicMember keyPath: KeyPath<Value, Part?>) -> Field<Part> where Value: Decodable {
        appending(FieldName.of(keyPath))
    }

    /// A property of a nested struct.
    @_disfavoredOverload
    public subscript<Part>(dynamicMember keyPath: KeyPath<Value, Part>) -> Field<Part> where Value: Decodable {
        appending(FieldName.of(keyPath))
    }

    /// Holds if the field is set.
    public var exists: Constraint { constraint("$exists", true) }

    func appending<Part>(_ name: Result<String, BelfryError>) -> Field<Part> {
        Field<Part>(path: fieldPath.flatMap { path in name.map { "\(path).\($0)" } })
    }

    func constraint(_ name: String, _ operand: some Encodable) -> Constraint {
        constraint { [name: try Coding.encode(operand)] }
    }

    func constraint(_ operators: () throws -> JSON) -> Constraint {
        Constraint { [try fieldPath.get(): try operators()] }
    }
}

extension Field where Value: Encodable {
    /// Holds if the field has this value. `nil` matches a field that is missing or null.
    public static func == (field: Field, value: Value?) -> Constraint { field.constraint("$eq", value) }
    /// Holds unless the field has this value.
    public static func != (field: Field, value: Value?) -> Constraint { field.constraint("$ne", value) }

    /// Holds if the field has one of these values.
    public func isIn(_ values: some Sequence<Value>) -> Constraint { constraint("$in", Array(values)) }

    /// Holds if the field equals another field of an object that `query` matches, whatever its limit.
    public func isIn<Other>(_ field: (FieldsOf<Other>) -> Field<Value>, of query: Query<Other>) -> Constraint {
        constraint {
            ["$select": ["query": try query.subquery(), "key": .string(try field(FieldsOf()).fieldPath.get())]]
        }
    }
}

extension Field where Value: Encodable & Comparable {
    /// Holds if the field is less. Strings compare by their UTF-8 bytes.
    public static func < (field: Field, bound: Value) -> Constraint { field.constraint("$lt", bound) }
    /// Holds if the field is less or equal.
    public static func <= (field: Field, bound: Value) -> Constraint { field.constraint("$lte", bound) }
    /// Holds if the field is greater.
    public static func > (field: Field, bound: Value) -> Constraint { field.constraint("$gt", bound) }
    /// Holds if the field is greater or equal.
    public static func >= (field: Field, bound: Value) -> Constraint { field.constraint("$gte", bound) }
}

extension Field<String> {
    /// Holds if the string starts with this text.
    public func hasPrefix(_ text: String) -> Constraint { matches(regex: "^" + Self.quoting(text)) }
    /// Holds if the string ends with this text.
    public func hasSuffix(_ text: String) -> Constraint { matches(regex: Self.quoting(text) + #"\z"#) }
    /// Holds if the string has this text in it.
    public func contains(_ text: String) -> Constraint { matches(regex: Self.quoting(text)) }

    /// Holds if the pattern is found in the string. `options` has any of the letters `imsx`.
    public func matches(regex: String, options: String = "") -> Constraint {
        constraint {
            options.isEmpty ? ["$regex": .string(regex)] : ["$regex": .string(regex), "$options": .string(options)]
        }
    }

    /// Holds if the string has any of these words, compared by their stems. A query on the pins refuses it.
    public func containsWords(_ words: String) -> Constraint { constraint("$text", ["$search": ["$term": words]]) }

    private static func quoting(_ text: String) -> String {
        // A backslash stands outside the quotes, where no letter after it can end them.
        text.splitBytes(at: "\\").map { #"\Q"# + $0 + #"\E"# }.joined(separator: #"\\"#)
    }
}

extension Field where Value: Collection, Value.Element: Encodable {
    /// Holds if the array has this element.
    public func contains(_ element: Value.Element) -> Constraint { constraint("$all", [element]) }
    /// Holds if the array has at least one of these.
    public func containsAny(_ elements: [Value.Element]) -> Constraint { constraint("$in", elements) }
    /// Holds if the array has all of these.
    public func containsAll(_ elements: [Value.Element]) -> Constraint { constraint("$all", elements) }
    /// Holds if the array has nothing but these.
    public func isSubset(of elements: [Value.Element]) -> Constraint { constraint("$containedBy", elements) }
}

extension Field {
    /// Holds if the pointer's target matches `query`, whatever its limit.
    public func matches<Target>(_ query: Query<Target>) -> Constraint where Value == Pointer<Target> {
        constraint { ["$inQuery": try query.subquery()] }
    }

    /// Holds if a member of the relation matches `query`, whatever its limit.
    public func matches<Target>(_ query: Query<Target>) -> Constraint where Value == Relation<Target> {
        constraint { ["$inQuery": try query.subquery()] }
    }

    /// Holds if the relation has this member.
    public func contains<Target>(_ member: Pointer<Target>) -> Constraint where Value == Relation<Target> {
        constraint("$in", [member])
    }
}

extension Field<GeoPoint> {
    /// Holds if the point is within the distance, if one is given. Without another order, the nearest come first.
    public func isNear(_ center: GeoPoint, kilometers: Double? = nil) -> Constraint {
        constraint {
            var operators: JSONObject = ["$nearSphere": try Coding.encode(center)]
            operators["$maxDistanceInKilometers"] = try kilometers.map { try Coding.encode($0) }
            return .object(operators)
        }
    }

    /// Holds if the point lies in the box with these corners.
    public func isWithin(southwest: GeoPoint, northeast: GeoPoint) -> Constraint {
        constraint("$within", ["$box": [southwest, northeast]])
    }

    /// Holds if the point lies in the area.
    public func isWithin(_ area: Polygon) -> Constraint { constraint("$geoWithin", ["$polygon": area.corners]) }
}

extension Field<Polygon> {
    /// Holds if the area has this point in it.
    public func contains(_ point: GeoPoint) -> Constraint { constraint("$geoIntersects", ["$point": point]) }
}
