/// The columns of a class, who may use it, and which fields are indexed.
package struct Schema: Equatable, Sendable {
    package struct Column: Equatable, Sendable {
        package let type: FieldType
        var defaultValue: JSON?
        var isRequired: Bool?

        package var isPointer: Bool { if case .pointer = type { true } else { false } }
    }

    /// Work on every stored row that a schema change has left to do. It is stored, so that it survives a crash.
    package enum Sweep: String, Sendable {
        case erase, buildIndex, dropIndex
    }

    package let parseClass: ParseClass
    package internal(set) var columns: [String: Column]
    package internal(set) var permissions = Permissions()
    /// Index names to `{field: 1}`, as the schema API has them.
    var indexes = JSONObject()
    package var sweeps: [String: Sweep] = [:]

    /// The class as it is before anything has been written to it.
    package init(_ parseClass: ParseClass) {
        self.parseClass = parseClass
        columns = parseClass.builtInColumns.mapValues { Column(type: $0) }
    }

    /// The fields whose values are kept in the index table.
    package var indexedFields: Set<String> {
        let listed = indexes.flatMap { $0.value.object?.keys ?? [] }
        let always = ["channels"] + columns.filter(\.value.isPointer).keys
        return Set(listed + always).subtracting(["objectId", "createdAt", "updatedAt", "installationId", "deviceToken"])
    }

    /// Checks a write's types, and locks those of the fields that it is the first to use.
    ///
    /// Returns whether it added a column.
    package mutating func admit(_ update: Update, limits: Limits) throws(ParseError) -> Bool {
        let countBefore = columns.count
        for edit in update.edits {
            let field = edit.path.root
            guard sweeps[field] != .erase else {
                throw ParseError(.tryLater, "The field \(field) is being deleted. Try again shortly.")
            }
            if let column = columns[field] {
                guard let type = edit.columnType, type != column.type else { continue }
                throw mismatch(field, expected: column.type, got: type)
            } else if edit.operation != .delete {
                try requireOpen(to: field)
                if let type = edit.columnType { try add(Column(type: type), named: field, limits: limits) }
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
        fields = fields.merging(used)
        return used
    }

    /// A new row must have every required field. An update must only not remove one, as older rows may lack it.
    package func checkRequired(in object: ParseObject, after update: Update, isNew: Bool) throws(ParseError) {
        for (name, column) in columns where column.isRequired == true && (isNew || update[name] != nil) {
            guard let value = object[name]?.nonNull, value != "" else {
                throw ParseError(.requiredField, "\(name) is required.")
            }
        }
    }

    private func requireOpen(to newField: String) throws(ParseError) {
        guard parseClass == .installation else {
            throw ParseError(.invalidJSON, "\(parseClass.rawValue) has no field \(newField), and none can be added.")
        }
    }

    mutating func add(_ column: Column, named name: String, limits: Limits) throws(ParseError) {
        guard columns.count < limits.columns else {
            throw .pastLimit("The number of columns", limits.columns, "columns")
        }
        columns[name] = column
    }

    func mismatch(_ field: String, expected: FieldType, got: FieldType) -> ParseError {
        ParseError(
            .wrongType, "schema mismatch for \(parseClass.rawValue).\(field); expected \(expected) but got \(got)")
    }
}

extension Schema {
    /// The form that `GET /schemas` gives.
    package var json: JSONObject {
        let fields = columns.sorted { $0.key < $1.key }.map { ($0.key, $0.value.json) }
        var json: JSONObject = [
            "className": .string(parseClass.rawValue), "fields": .object(JSONObject(fields)),
            "classLevelPermissions": .object(permissions.json),
        ]
        json["indexes"] = indexes.isEmpty ? nil : .object(indexes)
        return json
    }

    package var storedForm: JSON {
        .object(json.merging(["sweeps": .object(JSONObject(sweeps.map { ($0.key, .string($0.value.rawValue)) }))]))
    }

    package init(_ parseClass: ParseClass, storedForm json: JSON) throws(ParseError) {
        self.init(parseClass)
        for (name, definition) in json["fields"]?.object ?? [:] { columns[name] = try Column(definition: definition) }
        permissions = try Permissions(json["classLevelPermissions"] ?? .null)
        indexes = json["indexes"]?.object ?? [:]
        for (name, sweep) in json["sweeps"]?.object ?? [:] { sweeps[name] = sweep.string.flatMap(Sweep.init) }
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

extension ParseClass {
    var builtInColumns: [String: FieldType] {
        let common: [String: FieldType] = ["objectId": .string, "createdAt": .date, "updatedAt": .date, "ACL": .acl]
        return common.merging(ownColumns) { first, _ in first }
    }

    private var ownColumns: [String: FieldType] {
        switch self {
        case .installation:
            [
                "installationId": .string, "deviceToken": .string, "deviceType": .string, "pushType": .string,
                "GCMSenderId": .string, "timeZone": .string, "localeIdentifier": .string, "appVersion": .string,
                "appDisplayVersion": .string, "appName": .string, "appIdentifier": .string, "parseVersion": .string,
                "channels": .array, "badge": .number,
            ]
        case .audience:
            ["name": .string, "query": .string, "timesUsed": .number, "lastUsed": .date]
        case .pushStatus:
            [
                "pushTime": .string, "source": .string, "query": .string, "payload": .string, "title": .string,
                "expiry": .number, "expiration_interval": .number, "status": .string, "numSent": .number,
                "numFailed": .number, "pushHash": .string, "errorMessage": .object, "sentPerType": .object,
                "failedPerType": .object, "sentPerUTCOffset": .object, "failedPerUTCOffset": .object, "count": .number,
                "numOpened": .number,
            ]
        }
    }
}
