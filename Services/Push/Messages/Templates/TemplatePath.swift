import ParseCore

/// What a placeholder stands for.
struct TemplatePath: Sendable {
    enum Source: Sendable {
        case installation(FieldPath)
        /// A field of the device's user. It has a value only with app data.
        case user(FieldPath)
        case event(dimension: String)
    }

    /// As the sender wrote it.
    let text: String
    let source: Source

    /// Returns nil for a text that is no path.
    init?(_ text: String) {
        self.text = text
        if let dimension = text.after("event.") {
            guard !dimension.isEmpty else { return nil }
            source = .event(dimension: dimension)
        } else if let field = text.after("user.") {
            guard let path = try? FieldPath(field) else { return nil }
            source = .user(path)
        } else {
            guard let path = try? FieldPath(text) else { return nil }
            source = .installation(path)
        }
    }

    /// The installation's fields that have to be read for it.
    var installationFields: [String] {
        switch source {
        case .installation(let path): [path.root]
        case .user: DeviceUsers.installationFields
        case .event: []
        }
    }

    var userField: String? { if case .user(let path) = source { path.root } else { nil } }

    var eventDimension: String? { if case .event(let dimension) = source { dimension } else { nil } }
}

/// All that a template can say of one device.
struct TemplateValues {
    /// It need only have the fields that the template names.
    var installation: ParseObject
    /// The same for its user, if that is logged in on it.
    var user: ParseObject?
    /// The dimensions of the event that has triggered the push.
    var event: JSONObject

    /// A text, a number or a boolean. A date is given as its text.
    subscript(path: TemplatePath) -> JSON? {
        let found =
            switch path.source {
            case .installation(let field): Self.value(at: field, in: installation)
            case .user(let field): user.flatMap { Self.value(at: field, in: $0) }
            case .event(let dimension): event[dimension]
            }
        switch found {
        case .string, .number, .largeInteger, .bool: return found
        case .object: return found?.dateText.map(JSON.string)
        case .null, .array, nil: return nil
        }
    }

    private static func value(at field: FieldPath, in row: ParseObject) -> JSON? {
        guard !field.nested.isEmpty else { return row[field.root] }
        let values = field.values(in: row)
        return values.count == 1 ? values.first : nil
    }
}

extension TemplateValues {
    /// These values as they are once the push has changed the device's badge.
    func withBadge(after change: Message.BadgeChange?) -> TemplateValues {
        guard let change else { return self }
        var values = self
        values.installation.fields["badge"] = JSON(change.applied(to: installation.fields["badge"]))
        return values
    }
}
