import HTTP
import ParseModel
import ServiceKit
import Storage

/// Saves and deletions of installations that webhooks have a say in, or whose caller the upstream must identify.
struct InstallationTriggers: Sendable {
    /// What a webhook's object has that is not a field.
    private static let labels = ["className", "objectId", "createdAt", "updatedAt", "__type"]

    let storage: PushStorage
    let webhooks: Webhooks
    let limits: Limits

    func prepareSave(_ request: ParseRequest) async throws -> PreparedMutation {
        let urls = try await storage.read { try $0.hooks.triggers(on: .installation) }
        let request = await request.identified()
        var save = try InstallationSave(request, limits: limits)
        if let url = urls[.beforeSave] {
            try request.requireKnownCaller()  // Not told of the user, the hook might decide wrongly.
            let original = try await storage.read(save.permittedTarget)
            let object =
                try original.map { try Self.overlaying(request.body, on: $0, limits: limits) } ?? .object(request.body)
            if let edited = try await ask(.beforeSave, at: url, object: object, original: original?.json, for: request)?
                .object
            {
                try save.replaceWrite(
                    with: Self.write(in: edited, requested: request.body, original: original), isUpdate: original != nil
                )
            }
        }
        return { [save] tables in
            let saved = try save.run(in: tables)
            return Written(saved.response) {
                await tell(
                    .afterSave, at: urls[.afterSave], object: saved.object.json, original: saved.original?.json,
                    for: request)
            }
        }
    }

    func prepareDeletion(_ request: ParseRequest) async throws -> PreparedMutation {
        let (urls, row) = try await storage.read {
            (try $0.hooks.triggers(on: .installation), try $0.requireInstallation(objectId: request.id))
        }
        if let url = urls[.beforeDelete] {
            _ = try await ask(.beforeDelete, at: url, object: row.object.json, for: request)
        }
        return { tables in
            let row = try tables.requireInstallation(objectId: request.id)
            try tables.installations.delete(row)
            return Written(Response([:])) {
                await tell(.afterDelete, at: urls[.afterDelete], object: row.object.json, for: request)
            }
        }
    }

    private func ask(_ trigger: Trigger, at url: String, object: JSON, original: JSON? = nil, for request: ParseRequest)
        async throws -> JSON?
    {
        let call = JSONObject(trigger, on: .installation, object: object, original: original)
        return try await webhooks.ask(
            "_Installation.\(trigger.rawValue)", at: url, call.merging(request.callerForWebhook))
    }

    /// The write stands whatever the hook says. A failure to reach it has been logged.
    private func tell(
        _ trigger: Trigger, at url: String?, object: JSON, original: JSON? = nil, for request: ParseRequest
    ) async {
        if let url { _ = try? await ask(trigger, at: url, object: object, original: original, for: request) }
    }

    /// Operators stay as they were sent, but dotted keys are folded into their field.
    private static func overlaying(_ body: JSONObject, on original: ParseObject, limits: Limits) throws -> JSON {
        var row = original
        let (dotted, whole) = (
            body.filter { $0.key.utf8.contains(UInt8(ascii: ".")) },
            body.filter { !$0.key.utf8.contains(UInt8(ascii: ".")) }
        )
        _ = try Update(dotted, objectId: row.objectId, limits: limits).apply(to: &row.fields)
        row.fields = row.fields.merging(whole.filter { !labels.contains($0.key) })
        return row.json
    }

    /// A hook returns the whole row. What neither it nor the request has touched is left out, so that a change that
    /// was made during the call is not undone.
    private static func write(in edited: JSONObject, requested: JSONObject, original: ParseObject?) -> JSONObject {
        edited.filter { key, value in !labels.contains(key) && (requested[key] != nil || original?.fields[key] != value)
        }
    }
}

extension PushTables {
    func requireInstallation(objectId: String) throws -> StoredObject {
        guard let stored = try objects(.installation).find(objectId: objectId) else { throw ParseError.notFound }
        return stored
    }

    /// Throws `NeedsPreparing` if one of these triggers is set on installations.
    func requireNoTriggers(_ triggers: Trigger...) throws {
        if try hooks.triggers(on: .installation).keys.contains(where: triggers.contains) { throw NeedsPreparing() }
    }
}
