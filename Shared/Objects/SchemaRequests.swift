import ParseAPI
import ParseCore

extension [AcceptedKey] {
    /// The body of a request that declares or changes a schema.
    package static let ofSchema: Self = [
        "className", AcceptedKey("fields", holding: .map(["type", "targetClass", "required", "defaultValue", "__op"])),
        "indexes", "classLevelPermissions",
    ]
}

extension ParseRequest {
    /// Refuses a key in `fields` that the rest of its column's definition leaves without effect.
    package func checkColumnDefinitions() throws(ParseError) {
        for (name, definition) in try body.members(of: "fields") {
            guard definition["__op"]?.nonNull ?? "Delete" == "Delete" else {
                throw ParseError(.invalidJSON, "The __op of \(name.quoted) can only be Delete.")
            }
            guard (definition["required"]?.nonNull ?? false).bool != nil else {
                throw ParseError(.invalidJSON, "For \(name.quoted), required must be true or false.")
            }
            guard definition["targetClass"]?.nonNull == nil || ["Pointer", "Relation"].contains(definition["type"])
            else { throw ParseError(.invalidJSON, "\(name.quoted) is no Pointer, so it takes no targetClass.") }
        }
    }
}
