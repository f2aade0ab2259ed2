extension Schema {
    /// The server sets these, or they tell rows apart, so one default for all rows makes no sense.
    private var fieldsWithoutDefault: [String] { parseClass.identifierFields + ["createdAt", "updatedAt", "ACL"] }

    /// Applies the body of `PUT /schemas/:class`, and notes in `pendingChanges` what that means for the stored rows.
    package mutating func change(by body: JSONObject, limits: Limits) throws(ParseError) {
        guard pendingChanges.isEmpty else {
            throw ParseError(.tryLater, "An earlier schema change is still being applied. Try again shortly.")
        }
        if let name = body["className"], name != .string(parseClass.name) {
            throw ParseError(.invalidClass, "The className in the body is not \(parseClass.name).")
        }
        let indexedBefore = indexedFields
        for (name, definition) in try body.members(of: "fields") {
            try definition["__op"] == "Delete" ? deleteColumn(name) : defineColumn(name, definition, limits: limits)
        }
        let indexedWithoutRows = indexedFields.subtracting(indexedBefore)
        for (name, keys) in try body.members(of: "indexes") {
            try keys["__op"] == "Delete" ? deleteIndex(name) : addIndex(name, keys, limits: limits)
        }
        if let json = body["classLevelPermissions"]?.nonNull {
            permissions = try Permissions(json)
            if parseClass.isAppData { try permissions.check(against: columns) }
        }

        for field in indexedFields.subtracting(indexedBefore).subtracting(indexedWithoutRows) {
            pendingChanges[field] = .buildIndex
        }
        for field in indexedBefore.subtracting(indexedFields) where pendingChanges[field] == nil {
            pendingChanges[field] = .dropIndex
        }
    }

    private mutating func defineColumn(_ name: String, _ definition: JSON, limits: Limits) throws(ParseError) {
        guard FieldPath.isFieldName(name) else {
            throw ParseError(.invalidFieldName, "Invalid field name: \(name.quoted).")
        }
        guard parseClass.isAppData || definition["type"] != "Relation" else {
            throw ParseError(.wrongType, #"Invalid field type: "Relation"."#)
        }
        var column = try Column(definition: definition)
        if parseClass.isAppData { column.defaultValue = column.defaultValue?.withoutFileURLs }
        if let type = column.defaultValue.flatMap(FieldType.init(of:)), type != column.type {
            throw mismatch("\(name) default value", expected: column.type, got: type)
        }
        guard let existing = columns[name] else {
            guard column.type != .acl else { throw ParseError(.wrongType, "Only the field ACL has the type ACL.") }
            return try add(column, named: name, forClient: false, limits: limits)
        }
        guard existing.type == column.type else {
            throw ParseError(
                .invalidSchemaChange, "The field \(name) is of type \(existing.type), which cannot change.")
        }
        guard column.defaultValue == nil || !fieldsWithoutDefault.contains(name) else {
            throw ParseError(.immutableField, "The built-in field \(name) cannot have a default value.")
        }
        columns[name] = column
    }

    private mutating func deleteColumn(_ name: String) throws(ParseError) {
        guard parseClass.builtInColumns[name] == nil else {
            throw ParseError(.immutableField, "The built-in field \(name) cannot be deleted.")
        }
        guard columns.removeValue(forKey: name) != nil else {
            throw ParseError(.invalidSchemaChange, "The field \(name.quoted) does not exist, so it cannot be deleted.")
        }
        indexes = indexes.filter { $0.value[name] == nil }
        masterColumns.remove(name)
        pendingChanges[name] = .erase
    }

    private mutating func addIndex(_ name: String, _ keys: JSON, limits: Limits) throws(ParseError) {
        guard let fields = keys.object?.keys, !fields.isEmpty else {
            throw ParseError(.invalidQuery, #"The index \#(name.quoted) must name its fields, as in {"appVersion":1}."#)
        }
        if let unknown = fields.first(where: { columns[$0] == nil }) {
            throw ParseError(.invalidQuery, "The field \(unknown.quoted) does not exist, so it cannot be indexed.")
        }
        if parseClass.isAppData { try Self.checkDirections(keys, ofIndex: name) }
        guard indexes[name] == nil || (indexes[name] == keys && !parseClass.isAppData) else {
            throw ParseError(.invalidQuery, "The index \(name.quoted) exists. Delete it before defining it anew.")
        }
        guard indexes.count < limits.columns else {
            throw .pastLimit("The number of indexes", limits.columns, "columns")
        }
        indexes[name] = keys
        hasHadIndexes = parseClass.isAppData
    }

    private mutating func deleteIndex(_ name: String) throws(ParseError) {
        guard indexes.removeValue(forKey: name) != nil else {
            throw ParseError(.invalidQuery, "The index \(name.quoted) does not exist, so it cannot be deleted.")
        }
    }
}

extension JSONObject {
    /// The object under `key` in a write's body, where none counts as an empty one.
    package func members(of key: String) throws(ParseError) -> JSONObject {
        guard let members = (self[key]?.nonNull ?? [:]).objectOrEmptyList else {
            throw ParseError(.invalidJSON, "\(key) must be an object.")
        }
        return members
    }
}
