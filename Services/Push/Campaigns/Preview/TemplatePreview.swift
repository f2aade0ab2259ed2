import ParseCore
import Storage

/// What a preview adds for a template: the devices that lack a value, and what looks wrong with its paths.
struct TemplatePreview: Sendable {
    /// A device that may lack a value.
    struct Device: Sendable {
        let recipient: Recipient
        /// The fields that the template names. They are kept only if a user could still give the value.
        let row: ParseObject?
    }

    private static let builtInFields = ["objectId", "createdAt", "updatedAt"]

    let push: ValidatedPush
    /// The dimensions of the sample event, if the caller has given one.
    let event: JSONObject?

    private var messages: [Message] { push.request.arms.map { push.request.variant($0).message } }

    /// The reply's `template`, or nil if the push is none.
    func json(missingValue: Int) -> JSON? {
        guard push.body["template"] == true else { return nil }
        return [
            "paths": .array(push.request.templatePaths.map { .string($0.text) }), "missingValue": JSON(missingValue),
        ]
    }

    /// Those of the devices that would fail for lack of a value in any arm, if they had no user.
    func devicesWithoutValue(among recipients: [Recipient], in store: InstallationStore) throws -> [Int64: Device] {
        let templates = messages.flatMap { $0.template?.translations ?? [] }
        guard templates.contains(where: { $0?.placeholders.contains { $0.fallback == nil } == true }) else {
            return [:]
        }
        let fields = Array(Set(push.request.templatePaths.flatMap(\.installationFields)))
        let namesUser = push.request.templatePaths.contains { $0.userField != nil }
        var lacking: [Int64: Device] = [:]
        var unread = recipients
        while case let rows = try store.partialRows(keys: unread.map(\.key), fields: fields), !rows.isEmpty {
            for recipient in unread {
                guard let row = rows[recipient.key], lacksValue(row, recipient, user: nil) else { continue }
                lacking[recipient.key] = Device(recipient: recipient, row: namesUser ? row : nil)
            }
            unread.removeAll { rows[$0.key] != nil }
        }
        return lacking
    }

    /// How many of those devices still lack a value once their users have been read.
    func countWithoutValue(_ devices: [Device], usersIn appData: AppDataStorage?) async throws -> Int {
        let need = DeviceUsers.Need(for: push.request.templatePaths, of: devices.compactMap(\.row))
        let users = try await DeviceUsers(need, from: appData)
        return devices.count { device in
            guard let row = device.row, let user = users.user(of: row) else { return true }
            return lacksValue(row, device.recipient, user: user)
        }
    }

    /// - Parameter userSchema: Nil without app data.
    func warnings(missingValue: Int, schema: Schema, userSchema: Schema?) -> [String] {
        guard push.body["template"] == true else {
            let texts = ["data", "link", "image", "notification", "experiment"].compactMap { push.body[$0] }
            return texts.contains(where: \.hasDoubleBraces)
                ? ["The push has {{ braces }}, which are sent as they are. To fill them in, add template: true."] : []
        }
        var warnings = push.request.templatePaths.compactMap {
            warning(about: $0, schema: schema, userSchema: userSchema)
        }
        if missingValue > 0 {
            let devices = missingValue == 1 ? "1 device has" : "\(missingValue) devices have"
            warnings.append("\(devices) no value for a placeholder, and will fail. Give it a default.")
        }
        return warnings
    }

    private func warning(about path: TemplatePath, schema: Schema, userSchema: Schema?) -> String? {
        switch path.source {
        case .installation(let field):
            guard schema.columns[field.root] == nil, !Self.builtInFields.contains(field.root) else { return nil }
            return "The template names the field \(field.root.quoted), which no installation has. Check its spelling."
        case .user(let field):
            guard let userSchema else {
                return
                    "\(path.text.quoted) has no value, since Belfry holds no users. Its default is used, if it has one."
            }
            if ["password", "authData"].contains(field.root) {
                return "\(path.text.quoted) is a credential, so it has no value."
            }
            guard userSchema.columns[field.root] == nil else { return nil }
            return "The template names the field \(field.root.quoted), which no user has. Check its spelling."
        case .event:
            return event == nil ? "\(path.text.quoted) has a value only in a push that an event triggers." : nil
        }
    }

    private func lacksValue(_ row: ParseObject, _ recipient: Recipient, user: ParseObject?) -> Bool {
        let values = TemplateValues(installation: row, user: user, event: event ?? [:])
        return messages.contains { lacksValue(for: $0, among: values, recipient) }
    }

    private func lacksValue(for message: Message, among values: TemplateValues, _ recipient: Recipient) -> Bool {
        guard let format = push.gatewaySettings.format(for: recipient),
            let template = message.template(ofTranslation: message.translationIndex(for: recipient.locale), in: format)
        else { return false }
        do {
            _ = try template.render(with: values.withBadge(after: message.badge), in: format)
            return false
        } catch {
            if case .missingValue = error { return true }
            return false
        }
    }
}
