/// The checked body of a create or an update.
package struct Update: Sendable {
    /// What one key of the body does.
    package struct Edit: Sendable {
        package let path: FieldPath
        package let operation: Operation

        /// The type that the edit needs its column to have, if any.
        var columnType: FieldType? {
            guard let segment = path.nested.first else { return path.root == "ACL" ? nil : operation.resultType }
            return FieldPath.index(segment) == nil ? .object : .array
        }
    }

    /// Writing past an array's end fills the gap with nulls. All the keys of one write share this many.
    private static let maxPadding = 1000

    package private(set) var edits: [Edit] = []

    /// - Parameters:
    ///   - objectId: The row that is addressed, whose id the body may repeat; nil for a create.
    ///   - parseClass: Only app data has relations.
    package init(_ body: JSONObject, objectId: String?, in parseClass: ParseClass = .installation, limits: Limits)
        throws(ParseError)
    {
        guard body.count <= limits.columns else { throw .pastLimit("The number of fields", limits.columns, "columns") }
        for (key, value) in body where try Self.isWritten(key, value, objectId: objectId) {
            if !parseClass.isAppData {
                edits.append(try Self.edit(key, value, limits: limits))
            } else if let edit = try Self.appDataEdit(key, value, isNewRow: objectId == nil, limits: limits) {
                edits.append(edit)
            }
        }
        try checkForOverlaps()
    }

    /// The `params` of a config write: any name will do, and typed values stay as they were sent.
    package init(parameters: JSONObject, limits: Limits) throws(ParseError) {
        guard parameters.count <= 2 * limits.configParameters else {  // Enough to replace them all at once.
            throw .pastLimit("The number of parameters", limits.configParameters, "configParameters")
        }
        edits = try parameters.map { name, value throws(ParseError) in
            let path = try Self.checked(try FieldPath(name) { !$0.isEmpty }, limits: limits)
            return Edit(
                path: path, operation: try Operation(value) { value throws(ParseError) in try value.checkedAsSent() })
        }
        try checkForOverlaps()
    }

    /// The operation on a whole field.
    package subscript(field: String) -> Operation? {
        get { edits.first { $0.path.root == field && $0.path.nested.isEmpty }?.operation }
        set {
            guard newValue == nil || newValue != self[field] else { return }
            let position = edits.firstIndex { $0.path.root == field }
            edits.removeAll { $0.path.root == field }
            guard let newValue, let path = try? FieldPath(field) else { return }
            edits.insert(Edit(path: path, operation: newValue), at: position ?? edits.count)
        }
    }

    /// The write as it acts on a new row, where Parse takes the objects of an `AddUnique` as they are given.
    package var forNewRow: Update {
        var update = self
        update.edits = edits.map { edit in
            guard case .addUnique(let objects) = edit.operation else { return edit }
            return Edit(path: edit.path, operation: .add(objects))
        }
        return update
    }

    /// Changes `fields`, and returns the results of the operators, which go in the reply.
    package func apply(to fields: inout JSONObject) throws(ParseError) -> JSONObject {
        var padding = 0
        for edit in edits {
            let stored = fields[edit.path.root]
            let isNewArray = stored?.nonNull == nil && !edit.path.nested.isEmpty && edit.columnType == .array
            let initial = isNewArray && edit.operation != .delete ? [] : stored
            fields[edit.path.root] = try Self.applying(edit, at: edit.path.nested[...], to: initial, padding: &padding)
        }
        var results = JSONObject()
        for edit in edits where edit.operation.isRelative {
            let root = edit.path.root
            results[root] = Self.copying(edit.path.nested[...], from: fields[root], into: results[root])
        }
        return results
    }

    private static func isWritten(_ key: String, _ value: JSON, objectId: String?) throws(ParseError) -> Bool {
        switch key {
        case "objectId" where value.string != nil && value.string == objectId:
            return false
        case _ where key == "objectId" || (key == "id" && objectId == nil):
            throw ParseError(.invalidFieldName, "\(key) is set by the server, and cannot be chosen or changed.")
        case "createdAt", "updatedAt":
            guard value.typeName == "Date" || value.isNull else {
                throw ParseError(.wrongType, "\(key) is a Date that the server sets; leave it out.")
            }
            return false
        default:
            return true
        }
    }

    private static func checked(_ path: FieldPath, limits: Limits) throws(ParseError) -> FieldPath {
        guard path.nested.count < limits.jsonDepth else {
            throw .pastLimit("The depth of \(path.description.quoted)", limits.jsonDepth, "jsonDepth")
        }
        for segment in path.nested {
            try JSON.checkNestedKey(segment)
            guard segment != "__type", segment != "__op" else {
                throw ParseError(.invalidFieldName, "\(segment) cannot be set by a dotted key.")
            }
        }
        return path
    }

    private static func edit(_ key: String, _ value: JSON, limits: Limits) throws(ParseError) -> Edit {
        let path = try checked(try FieldPath(key), limits: limits)
        guard path.root == "ACL", !value.isNull, value["__op"] != "Delete" else {
            return Edit(path: path, operation: try Operation(value))
        }
        return Edit(path: path, operation: .set(try value.normalizedACL()))
    }

    /// Returns nil for a key that changes nothing.
    private static func appDataEdit(_ key: String, _ value: JSON, isNewRow: Bool, limits: Limits) throws(ParseError)
        -> Edit?
    {
        let path = try checked(try FieldPath(key), limits: limits)
        if path.root == "ACL" {
            if value.isNull, isNewRow { return nil }
            // Removing an ACL would make the row public, which is too easy to do by mistake.
            guard path.nested.isEmpty, value["*unresolved"] == nil, let acl = try? value.normalizedACL() else {
                throw ParseError(
                    .invalidACL, #"An ACL maps ids to {"read":true,"write":true}, and can only be replaced whole."#)
            }
            return Edit(path: path, operation: .set(acl))
        }
        if path.nested.isEmpty, let change = try RelationChange(value) {
            return change.targetClass == nil ? nil : Edit(path: path, operation: .relation(change))
        }
        let operation = try Operation(value) { value throws(ParseError) in try value.normalized().withoutFileURLs }
        return Edit(path: path, operation: operation)
    }

    private func checkForOverlaps() throws(ParseError) {
        guard edits.contains(where: { !$0.path.nested.isEmpty }) else { return }
        // With a dot after each, a key sorts straight before the keys that lie inside it.
        let keys = edits.map { "\($0.path)." }.sorted { $0.sortsByBytes(before: $1) }
        for (outer, inner) in zip(keys, keys.dropFirst()) where inner.utf8.starts(with: outer.utf8) {
            let names = [outer, inner].map { String($0.unicodeScalars.dropLast()).quoted }
            throw ParseError(.invalidFieldName, "\(names.joined(separator: " and ")) cannot be written together.")
        }
    }

    private static func applying(_ edit: Edit, at path: ArraySlice<String>, to value: JSON?, padding: inout Int)
        throws(ParseError) -> JSON?
    {
        guard let segment = path.first else { return try edit.operation.applied(to: value, name: "\(edit.path)") }
        let isDeletion = edit.operation == .delete
        if isDeletion, value?.nonNull == nil { return value }
        switch (value?.nonNull ?? [:], FieldPath.index(segment)) {
        case (.object(var object), _) where object["__type"] == nil:
            object[segment] = try applying(edit, at: path.dropFirst(), to: object[segment], padding: &padding)
            return .object(object)
        case (.array(var elements), let index?):
            if isDeletion, index >= elements.count { return value }
            guard index - elements.count <= maxPadding - padding else {
                throw ParseError(
                    .pastLimit,
                    "\("\(edit.path)".quoted) is past the limit of \(maxPadding) places after the array's end.")
            }
            padding += max(0, index - elements.count)
            elements += repeatElement(.null, count: max(0, index + 1 - elements.count))
            elements[index] = try applying(edit, at: path.dropFirst(), to: elements[index], padding: &padding) ?? .null
            return .array(elements)
        default:
            throw ParseError(.wrongType, "\("\(edit.path)".quoted) leads through a value that is not an object.")
        }
    }

    /// Adds just the value at `path` to `target`; an array on the way comes whole.
    private static func copying(_ path: ArraySlice<String>, from source: JSON?, into target: JSON?) -> JSON? {
        guard let segment = path.first, let object = source?.object else { return source }
        var result = target?.object ?? [:]
        result[segment] = copying(path.dropFirst(), from: object[segment], into: result[segment])
        return .object(result)
    }
}
