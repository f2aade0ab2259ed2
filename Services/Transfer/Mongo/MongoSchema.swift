import ParseCore

/// A row of Parse Server's `_SCHEMA` collection.
enum MongoSchema {
    /// The keys with an underscore that need no warning. Some versions list the password's hash as a column.
    static let ownKeys = ["_id", "_metadata", "_hashed_password", "_rperm", "_wperm"]

    private static let typeNames = [
        "String", "Number", "Boolean", "Date", "Object", "Array", "GeoPoint", "File", "Bytes", "Polygon",
    ]

    /// The document in the form of `GET /schemas/:class`.
    static func restForm(of document: JSONObject) -> JSONObject {
        let metadata = document["_metadata"]
        let fields = document.filter { !$0.key.hasPrefix("_") }.map { name, type in
            (
                name,
                JSON.object(
                    definition(of: type.string ?? "").merging(metadata?["fields_options"]?[name]?.object ?? [:]))
            )
        }
        var form: JSONObject = ["fields": .object(JSONObject(fields))]
        form["classLevelPermissions"] = metadata?["class_permissions"]
        form["indexes"] = metadata?["indexes"]
        return form
    }

    static func document(for schema: Schema) -> JSON {
        let form = schema.json
        let fields = (form["fields"]?.object ?? [:]).filter {
            $0.key != "ACL" && ($0.key != "password" || schema.parseClass != .user)
        }
        let options = fields.mapValues {
            .object(($0.object ?? [:]).filter { $0.key != "type" && $0.key != "targetClass" })
        }
        .filter { $0.value != [:] }
        var metadata = JSONObject()
        metadata["fields_options"] = options.isEmpty ? nil : .object(options)
        metadata["class_permissions"] = form["classLevelPermissions"]
        metadata["indexes"] = form["indexes"]
        let types = fields.mapValues { .string(typeName(of: $0)) }
        return .object(
            JSONObject([("_id", .string(schema.parseClass.name))] + types + [("_metadata", .object(metadata))]))
    }

    private static func typeName(of definition: JSON) -> String {
        let type = definition["type"]?.string?.lowercased() ?? ""
        guard let target = definition["targetClass"]?.string else { return type }
        return type == "relation" ? "relation<\(target)>" : "*" + target
    }

    private static func definition(of type: String) -> JSONObject {
        if type.hasPrefix("*") { return ["type": "Pointer", "targetClass": .string(String(type.dropFirst()))] }
        if let target = type.after("relation<") {
            return ["type": "Relation", "targetClass": .string(String(target.dropLast()))]
        }
        return ["type": .string(type == "map" ? "Object" : typeNames.first { $0.lowercased() == type } ?? type)]
    }
}
