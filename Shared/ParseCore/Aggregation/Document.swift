/// What passes from one stage of a pipeline to the next. Unlike a row it can lack any field, and its `objectId` can be
/// any value.
struct Document {
    /// Filters and orderings work on rows, so they are shown a document as one field of a row. Their keys start with this.
    static let keyPrefix = "document."
    private static let storedNames = ["_id": "objectId", "_created_at": "createdAt", "_updated_at": "updatedAt"]

    var fields: JSONObject

    init(fields: JSONObject) { self.fields = fields }

    init(_ object: ParseObject) {
        let times: JSONObject = ["createdAt": JSON(date: object.createdAt), "updatedAt": JSON(date: object.updatedAt)]
        fields = JSONObject([("objectId", .string(object.objectId))] + Array(object.fields) + Array(times))
    }

    var asRow: ParseObject {
        let time = Timestamp(milliseconds: 0)
        return ParseObject(objectId: "", createdAt: time, updatedAt: time, fields: ["document": .object(fields)])
    }

    /// The wire form, in which the two timestamps are bare strings.
    var json: JSON {
        var shown = fields
        for name in ["createdAt", "updatedAt"] {
            if let text = shown[name]?.dateText { shown[name] = .string(text) }
        }
        return .object(shown)
    }

    /// Checks a dotted name. It also takes the names that Parse Server's fields have in MongoDB, such as `_id` and
    /// `_p_owner`, and returns them as Parse's API has them.
    static func path(_ name: String) throws(ParseError) -> String {
        var segments = name.splitBytes(at: ".", maxSplits: 1)
        segments[0] = storedNames[segments[0]] ?? segments[0].after("_p_") ?? segments[0]
        let path = segments.joined(separator: ".")
        guard (try? FieldPath(path)) != nil else { throw .badPipeline("Invalid field name: \(name.quoted).") }
        return path
    }

    /// The same, for a field that a stage makes or selects.
    static func fieldName(_ name: String, in stage: String) throws(ParseError) -> String {
        guard !name.utf8.contains(UInt8(ascii: ".")) else {
            throw .badPipeline("\(stage) takes no dotted key. To reach into a field, use {\"name\":\"$field.part\"}.")
        }
        return try path(name)
    }
}

/// The types of a document's fields, by dotted name, as far as they are known. `$match` needs them to tell an id or an
/// ISO time from a string.
struct DocumentTypes {
    var byPath: [String: FieldType]

    init(_ byPath: [String: FieldType] = [:]) { self.byPath = byPath }

    subscript(expression: AggregateExpression) -> FieldType? {
        if case .field(let name, _) = expression { byPath[name] } else { nil }
    }
}

/// A value that is worked out for each document: `"$field"`, or a constant.
enum AggregateExpression {
    case field(name: String, FieldPath)
    case constant(JSON)

    init(_ json: JSON) throws(ParseError) {
        guard json.object == nil, json.array == nil else {
            let subject = json.object?.first?.key.quoted ?? "A list or an empty object"
            throw .badPipeline("\(subject) is not supported in an expression. Use \"$field\" or a constant.")
        }
        guard let reference = json.string?.after("$") else {
            self = .constant(json)
            return
        }
        let name = try Document.path(reference)
        self = .field(name: name, try FieldPath(Document.keyPrefix + name))
    }

    /// Nil if the field is missing. A path that leads to several values gives a list of them.
    func value(in document: Document) -> JSON? {
        switch self {
        case .constant(let value):
            return value
        case .field(let name, let path):
            guard path.nested.count > 1 else { return document.fields[name] }
            let values = path.values(in: document.asRow)
            return values.count > 1 ? .array(values) : values.first
        }
    }
}
