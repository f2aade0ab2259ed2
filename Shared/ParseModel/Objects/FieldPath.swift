/// A field name, or a dotted path into a field.
package struct FieldPath: Sendable, CustomStringConvertible {
    package let root: String
    package let nested: [String]

    /// - Parameter isValidRoot: A config parameter's name is freer than a field's.
    package init(_ text: String, isValidRoot: (String) -> Bool = Self.isFieldName) throws(ParseError) {
        let segments = text.splitBytes(at: ".")
        root = segments.first ?? ""
        nested = Array(segments.dropFirst())
        guard isValidRoot(root), !nested.contains("") else {
            throw ParseError(.invalidFieldName, "Invalid field name: \(text.quoted).")
        }
    }

    package static func isFieldName(_ name: String) -> Bool {
        name.utf8.first?.isLetter == true && name.utf8.count <= 256 && name != "className" && name != "length"
            && name.utf8.allSatisfy { $0.isLetter || $0.isDigit || $0 == UInt8(ascii: "_") }
    }

    /// The array index that a segment of digits stands for; `Int.max` for one too large to spell.
    static func index(_ segment: String) -> Int? { segment.utf8.allSatisfy(\.isDigit) ? Int(segment) ?? .max : nil }

    package var description: String { ([root] + nested).joined(separator: ".") }

    /// What the path leads to. It runs through arrays of objects, so there may be several values, or none.
    package func values(in object: ParseObject) -> [JSON] {
        object[root].map { Self.values(at: nested[...], in: $0) } ?? []
    }

    private static func values(at path: ArraySlice<String>, in value: JSON) -> [JSON] {
        guard let segment = path.first else { return [value] }
        guard let elements = value.array else {
            return value[segment].map { values(at: path.dropFirst(), in: $0) } ?? []
        }
        let inElements = elements.flatMap { $0.object == nil ? [] : values(at: path, in: $0) }
        guard let index = index(segment), index < elements.count else { return inElements }
        return values(at: path.dropFirst(), in: elements[index]) + inElements
    }
}
