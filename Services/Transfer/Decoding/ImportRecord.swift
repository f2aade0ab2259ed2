import ParseCore

/// What one row of a file holds.
enum ImportRecord: Sendable {
    case installation(ImportedRow)
    case audience(ImportedRow)
    case schema(SchemaImport)
    /// `_SCHEMA` has a row for every class of the app.
    case schemaOfAnotherClass
    case config(ConfigImport)
    case appData(AppRecord)

    enum Kind {
        case installation, audience, schema, config

        /// Nil for a row of another class, and for one with no id.
        init?(_ object: JSONObject, in collection: AppCollection? = nil) {
            let className = object["className"]?.string
            if let collection, className == nil {
                // The oldest schemas do not list objectId, so only their file's name gives them away.
                guard Self.isMongoSchema(object) || collection.name == AppCollection.schemas.name else { return nil }
                self = .schema
                return
            }
            if className == nil ? Self.isMongoSchema(object) : Self.isRESTSchema(object) {
                self = .schema
            } else if let className {
                guard let kind = Self.byClassName[className] else { return nil }
                self = kind
            } else if ["installationId", "deviceToken", "deviceType"].contains(where: { object[$0] != nil }) {
                self = .installation
            } else if object["params"]?.object != nil {
                self = .config
            } else if object["query"] != nil {
                self = .audience
            } else if object["objectId"] != nil || object["_id"] != nil {
                self = .installation  // Only if a stored device has that id, which is seen later.
            } else {
                return nil
            }
        }

        private static let byClassName: [String: Kind] = [
            ParseClass.installation.name: .installation, ParseClass.audience.name: .audience,
            ConfigImport.className: .config,
        ]

        private static let schemaKeys: Set = ["className", "fields", "classLevelPermissions", "indexes"]

        /// A row may have a field called `fields` too, but it also has an id or other fields.
        private static func isRESTSchema(_ object: JSONObject) -> Bool {
            object["fields"]?.object != nil && object.keys.allSatisfy(schemaKeys.contains)
        }

        private static func isMongoSchema(_ object: JSONObject) -> Bool {
            object["_id"] == .string(ParseClass.installation.name)
                || (object["_id"] != nil && object["objectId"] == "string")
        }
    }
}

extension ParseError {
    static func badRow(_ cause: String) -> ParseError { ParseError(.invalidJSON, cause) }

    func naming(field: String) -> ParseError {
        message.hasPrefix(field + " ") || message.containsBytes(of: field.quoted)
            ? self : .badRow("The field \(field.excerpt) cannot be read. \(message)")
    }
}

extension String {
    /// For a message. It is too short to hold a device token that has slipped into the wrong column.
    var excerpt: String { (count > 32 ? prefix(32) + "…" : self).quoted }
}
