import ParseAPI
import ParseCore
import ServiceCatalog
import Storage

/// The `sample` of a preview: what one real device would get.
struct SamplePreview: Sendable {
    static let key = AcceptedKey("sample", holding: .object(["installation", "event"]))

    private let objectId: String?
    /// An API key sees the values of the device's user only with the scope of app data.
    private let showsUser: Bool
    /// The dimensions of an event that could have triggered the push.
    let event: JSONObject?

    init(_ request: ParseRequest) throws(ParseError) {
        guard let sample = (request.body["sample"]?.nonNull ?? [:]).objectOrEmptyList else {
            throw .invalidPush("sample must be an object.")
        }
        let installation = sample["installation"]?.nonNull
        objectId = installation?.string
        guard installation == nil || objectId != nil else {
            throw .invalidPush("sample.installation must be the objectId of an installation.")
        }
        let dimensions = sample["event"]?.nonNull
        event = dimensions?.objectOrEmptyList
        guard dimensions == nil || event != nil else {
            throw .invalidPush("sample.event must be an object of dimensions.")
        }
        // A template can show any field of the installation.
        if objectId != nil, let key = request.apiKey, !key.covers([.installations]) {
            throw ParseError(
                .forbidden, "The key \(key.name.quoted) needs the scope installations for a sample.", status: 403)
        }
        showsUser = request.apiKey?.covers([.data]) ?? true
    }

    /// Nil if the caller has named no installation.
    func json(of push: ValidatedPush, context: PushContext) async throws -> JSON? {
        guard let objectId else { return nil }
        let device = try await context.storage.read { tables in
            guard let stored = try tables.objects(.installation).find(objectId: objectId) else {
                throw ParseError(.objectNotFound, "The installation \(objectId.quoted) does not exist.")
            }
            return (row: stored.object, recipient: try tables.installations.recipients(keys: [stored.key]).first)
        }
        let format = device.recipient.flatMap(push.gatewaySettings.format(for:))
        let need = DeviceUsers.Need(for: push.request.templatePaths, of: [device.row])
        let appData = context.server.classStorages?.appData
        guard need == nil || appData == nil || showsUser else {
            throw ParseError(.forbidden, "The key needs the scope data for a sample with user fields.", status: 403)
        }
        let user = try await DeviceUsers(need, from: appData).user(of: device.row)
        let values = TemplateValues(installation: device.row, user: user, event: event ?? [:])
        func json(of arm: Arm?) -> JSON {
            let preview = VariantPreview(
                variant: push.request.variant(arm), createdAt: push.createdAt,
                webOptions: push.gatewaySettings.webOptions)
            return .object(self.json(of: preview, with: values, format: format ?? .apns))
        }
        guard push.request.experiment != nil else { return json(of: nil) }
        return .object(JSONObject(Arm.allCases.map { ($0.name, json(of: $0)) }))
    }

    private func json(of preview: VariantPreview, with values: TemplateValues, format: PayloadFormat) -> JSONObject {
        let installation = values.installation
        let message = preview.variant.message
        let index = message.translationIndex(for: installation.text("localeIdentifier"))
        var translation = message.translations[index]
        let template = message.template(ofTranslation: index, in: format)
        let values = values.withBadge(after: message.badge)
        let paths = template?.placeholders.map(\.path) ?? []
        let json: JSONObject = [
            "locale": .string(translation.name),
            "values": .object(JSONObject(paths.map { ($0.text, values[$0] ?? .null) })),
        ]
        func failure(_ reason: String, _ error: String) -> JSONObject {
            json.merging(["reason": .string(reason), "error": .string(error)])
        }
        do {
            translation = try template?.render(with: values, in: format) ?? translation
        } catch {
            guard case .missingValue(let path) = error else {
                return failure(error.reason, "The device's values are longer than any payload can be.")
            }
            return failure(error.reason, "The device has no value for \(path.quoted), which has no default.")
        }
        let badge = message.badge?.applied(to: installation.fields["badge"])
        if let error = message.sizeError(of: translation, badge: badge, in: format) {
            return failure(error.reason, error.message)
        }
        return json.merging([
            "data": .object(translation.data), "payloads": preview.payloads(for: translation, badge: badge),
        ])
    }
}
