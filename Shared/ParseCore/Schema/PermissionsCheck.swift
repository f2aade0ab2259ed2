extension Permissions {
    private static let unprotectableFields = ["objectId", "ACL", "createdAt", "updatedAt"]

    /// Refuses an entry that could never apply, since its author would believe that it does.
    func check(against columns: [String: Schema.Column]) throws(ParseError) {
        for action in Action.allCases {
            for (key, value) in json[action.rawValue]?.object ?? [:] where key != "pointerFields" {
                guard key == "requiresAuthentication" || Self.isPermissionKey(key) else {
                    throw Self.invalid("\(key.quoted) in \(action.rawValue) is not *, a user's id or role:Name.")
                }
                guard value == true else {
                    throw Self.invalid("\(key.quoted) in \(action.rawValue) must be true, or be left out.")
                }
            }
            for field in pointerFields(for: action) { try Self.requireUserField(field, in: columns) }
        }
        for (group, fields) in protectedFields {
            if let field = group.after("userField:") {
                try Self.requireUserField(field, in: columns)
            } else if !Self.isPermissionKey(group) {
                throw Self.invalid("\(group.quoted) in protectedFields is no group of callers.")
            }
            for field in fields {
                guard columns[field] != nil else { throw Self.invalid("The field \(field.quoted) does not exist.") }
                guard !Self.unprotectableFields.contains(field) else {
                    throw Self.invalid("\(field) cannot be protected.")
                }
            }
        }
    }

    private static func isPermissionKey(_ key: String) -> Bool {
        if let role = key.after("role:") { return !role.isEmpty }
        return key == "*"
            || (!key.isEmpty && key.utf8.allSatisfy { $0.isLetter || $0.isDigit || "-_".utf8.contains($0) })
    }

    private static func requireUserField(_ field: String, in columns: [String: Schema.Column]) throws(ParseError) {
        guard let type = columns[field]?.type, type == .array || type == .pointer(to: ParseClass.user.name) else {
            throw invalid("\(field.quoted) is neither a pointer to _User nor an array.")
        }
    }

    private static func invalid(_ cause: String) -> ParseError {
        ParseError(.invalidJSON, "Invalid classLevelPermissions. \(cause)")
    }
}
