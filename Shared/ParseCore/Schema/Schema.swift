/// The columns of a class, who may use it, and which fields are indexed.
package struct Schema: Equatable, Sendable {
    /// The definition of one field.
    package struct Column: Equatable, Sendable {
        package let type: FieldType
        var defaultValue: JSON?
        var isRequired: Bool?

        /// A row holds no value for a relation, so that cannot be required.
        var mustHaveValue: Bool { isRequired == true && type.relationTarget == nil }
        package var isPointer: Bool { if case .pointer = type { true } else { false } }
    }

    /// Work on every stored row that a schema change has left to do. It is stored, so that it survives a crash.
    package enum PendingChange: String, Sendable {
        case erase, buildIndex, dropIndex
    }

    /// Whether a class exists and, if not, who may bring it into being with a write.
    package enum Status: Sendable {
        case declared, creatableByClients, creatableByMasters
    }

    package let parseClass: ParseClass
    package private(set) var status = Status.declared
    package internal(set) var columns: [String: Column]
    package internal(set) var permissions: Permissions
    /// Index names to `{field: 1}`, as the schema API has them.
    var indexes = JSONObject()
    /// Whether the schema of app data shows `indexes` even if none is left. Code that has deleted one reads that key.
    var hasHadIndexes = false
    /// By field name.
    package var pendingChanges: [String: PendingChange] = [:]
    /// The columns that a master key has added. `limits.columns` applies to these and to the clients' columns separately.
    var masterColumns: Set<String> = []

    /// The class as it is before anything has been written to it.
    package init(_ parseClass: ParseClass, allowsClientClassCreation: Bool = false) {
        self.parseClass = parseClass
        columns = parseClass.builtInColumns.mapValues { Column(type: $0) }
        permissions = Permissions(initialFor: parseClass, allowsClientClassCreation: allowsClientClassCreation)
        if parseClass.isAppData, !ParseClass.system.contains(parseClass) {
            status = allowsClientClassCreation ? .creatableByClients : .creatableByMasters
        }
    }

    package var isDeclared: Bool { status == .declared }

    /// The fields of installations that are in the index of equal values. App data has only `indexDefinitions`.
    package var indexedFields: Set<String> {
        guard !parseClass.isAppData else { return [] }
        let listed = indexes.flatMap { $0.value.object?.keys ?? [] }
        let always = parseClass.alwaysIndexedFields + columns.filter(\.value.isPointer).keys
        return Set(listed + always).subtracting(parseClass.identifierFields + ["createdAt", "updatedAt"])
    }

    /// Checks a write's types, and adds a column for each field that it is the first to use.
    ///
    /// Returns whether it has added any.
    ///
    /// - Parameter isFromClient: Says whether a caller without a master key has chosen a field.
    package mutating func admit(_ update: Update, limits: Limits, isFromClient: (String) -> Bool = { _ in false })
        throws(ParseError) -> Bool
    {
        let countBefore = columns.count
        for edit in update.edits {
            let field = edit.path.root
            guard pendingChanges[field] != .erase else {
                throw ParseError(.tryLater, "The field \(field) is being deleted. Try again shortly.")
            }
            if let column = columns[field] {
                if column.type.relationTarget != nil, edit.operation == .set(.null) {
                    throw ParseError(.wrongType, "\(field) is a relation. Use Delete to empty it.")
                }
                guard let type = edit.columnType, type != column.type else { continue }
                throw mismatch(field, expected: column.type, got: type)
            } else if edit.operation != .delete {
                try requireExtensible(with: field)
                guard let type = edit.columnType else { continue }
                try add(Column(type: type), named: field, forClient: isFromClient(field), limits: limits)
            }
        }
        return columns.count > countBefore
    }

    /// Fills in the defaults of a new row, and returns those that it used.
    package func fillDefaults(in fields: inout JSONObject) -> JSONObject {
        var used = JSONObject()
        for (name, column) in columns where column.defaultValue != nil && fields[name] == nil {
            used[name] = column.defaultValue
        }
        if parseClass == .installation { used = InstallationText.repairing(used) }
        fields = fields.merging(used)
        return used
    }

    /// A new row must have every required field. An update must only not remove one, as older rows may lack it.
    package func checkRequired(in object: ParseObject, after update: Update, isNew: Bool) throws(ParseError) {
        for (name, column) in columns where column.mustHaveValue && (isNew || update[name] != nil) {
            // A user's row never holds its password, and the rules of users decide who needs these two.
            if parseClass == .user, name == "password" || name == "username" { continue }
            guard let value = object[name]?.nonNull, value != "" else {
                throw ParseError(.requiredField, "\(name) is required.")
            }
        }
    }

    private func requireExtensible(with newField: String) throws(ParseError) {
        guard !parseClass.hasFixedSchema else {
            throw ParseError(.invalidJSON, "\(parseClass.name) has no field \(newField), and none can be added.")
        }
    }

    mutating func add(_ column: Column, named name: String, forClient: Bool, limits: Limits) throws(ParseError) {
        let used =
            forClient ? columns.count - masterColumns.count : parseClass.builtInColumns.count + masterColumns.count
        guard used < limits.columns || parseClass.sdkFields.contains(name) else {
            let subject = "With \(name.quoted), the number of \(forClient ? "clients' " : "")columns"
            throw .pastLimit(subject, limits.columns, "columns")
        }
        columns[name] = column
        if !forClient { masterColumns.insert(name) }
    }

    func mismatch(_ field: String, expected: FieldType, got: FieldType) -> ParseError {
        ParseError(
            .wrongType, "schema mismatch for \(parseClass.name).\(field); expected \(expected) but got \(got)")
    }
}

extension Schema {
    /// The form that `GET /schemas` gives.
    package var json: JSONObject {
        let fields = columns.sorted { $0.key < $1.key }.map { ($0.key, $0.value.json) }
        var json: JSONObject = [
            "className": .string(parseClass.name), "fields": .object(JSONObject(fields)),
            "classLevelPermissions": .object(permissions.json),
        ]
        json["indexes"] = indexes.isEmpty && !hasHadIndexes ? nil : .object(indexes)
        return json
    }

    /// The form in which the database keeps it.
    package var storedForm: JSON {
        var form = json
        // The keys are part of the stored format, and so differ from the names of the properties.
        form["sweeps"] = .object(JSONObject(pendingChanges.map { ($0.key, .string($0.value.rawValue)) }))
        form["mastersColumns"] = .array(masterColumns.sorted().map(JSON.string))
        return .object(form)
    }

    package init(_ parseClass: ParseClass, storedForm json: JSON) throws(ParseError) {
        self.init(parseClass)
        status = .declared
        for (name, definition) in json["fields"]?.object ?? [:] { columns[name] = try Column(definition: definition) }
        permissions = try Permissions(json["classLevelPermissions"] ?? .null)
        indexes = json["indexes"]?.object ?? [:]
        hasHadIndexes = parseClass.isAppData && json["indexes"] != nil
        masterColumns = Set(json["mastersColumns"]?.array?.compactMap(\.string) ?? [])
        for (name, change) in json["sweeps"]?.object ?? [:] {
            pendingChanges[name] = change.string.flatMap(PendingChange.init)
        }
    }
}

extension Schema.Column {
    init(definition: JSON) throws(ParseError) {
        type = try FieldType(definition: definition)
        defaultValue = try definition["defaultValue"]?.nonNull?.normalized()
        isRequired = definition["required"]?.bool
    }

    fileprivate var json: JSON {
        var json = type.definition
        json["required"] = isRequired.map(JSON.bool)
        json["defaultValue"] = defaultValue
        return .object(json)
    }
}
