import ParseAPI
import ParseCore
import Storage

/// The webhooks that were set on one class when they were read, and the calls to them.
package struct ClassTriggers: Sendable {
    /// Those of a class that cannot have any.
    static let none = ClassTriggers(on: nil, urls: [:])

    /// The keys of a webhook's object that are not fields, and so are never written.
    static let metadataKeys = ["className", "objectId", "createdAt", "updatedAt", "__type"]

    private let triggerClass: TriggerClass?
    private let urls: [Trigger: String]

    /// Reads which webhooks are set. They are never cached, so a change holds on every replica at once.
    package init(on triggerClass: TriggerClass, in tables: any ObjectTables) throws {
        self.init(on: triggerClass, urls: try tables.hooks.triggers(on: triggerClass))
    }

    private init(on triggerClass: TriggerClass?, urls: [Trigger: String]) {
        self.triggerClass = triggerClass
        self.urls = urls
    }

    package func has(_ trigger: Trigger) -> Bool { urls[trigger] != nil }

    /// For a write that has not called its webhooks. It throws `NeedsRemoteAnswer` if one of these is set.
    func requiringNone(of before: Trigger, _ after: Trigger) throws -> ClassTriggers {
        if has(before) || has(after) { throw NeedsRemoteAnswer() }
        return self
    }

    /// Calls the trigger's webhook, if it has one, and returns the `success` of its answer. Throws if it refuses.
    @discardableResult
    package func call(_ trigger: Trigger, object: JSON, original: JSON? = nil, for request: ParseRequest) async throws
        -> JSON?
    {
        guard let triggerClass, has(trigger) else { return nil }
        let body = JSONObject(
            trigger, on: triggerClass, object: withFileURLs(object, for: request),
            original: original.map { withFileURLs($0, for: request) })
        return try await ask(trigger, body, for: request)
    }

    /// The same, for a trigger whose call holds other keys than `object` and `original`.
    package func ask(_ trigger: Trigger, _ body: JSONObject, for request: ParseRequest) async throws -> JSON? {
        guard let triggerClass, let url = urls[trigger] else { return nil }
        let call = body.merging(["triggerName": .string(trigger.rawValue)]).merging(request.callerForWebhook)
        let answer: Result<JSON?, ParseError>
        do {
            answer = try await request.server.webhooks.answer(
                of: "\(triggerClass.name).\(trigger.rawValue)", at: url, to: call, forClient: request.isFromClient)
        } catch let failure as ParseError where request.hasIdempotencyKey {
            // A caller that queues its writes must be able to tell a webhook's outage from its refusal.
            throw ParseError(failure.code ?? .tryLater, failure.message, status: 503)
        }
        return try answer.get()
    }

    private func withFileURLs(_ value: JSON, for request: ParseRequest) -> JSON {
        request.addingFileURLs(to: value, isAppData: triggerClass?.isAppData == true)
    }

    /// The call to an `afterSave` or `afterDelete` webhook, to be made after the commit. Nil if there is no such webhook.
    func notification(_ trigger: Trigger, object: ParseObject, original: ParseObject? = nil, for request: ParseRequest)
        -> (@Sendable () async -> Void)?
    {
        guard has(trigger) else { return nil }
        // The write stands whatever the webhook says, and `Webhooks` logs a failure to reach it.
        return { _ = try? await call(trigger, object: object.json, original: original?.json, for: request) }
    }

    /// Calls `beforeSave`, and returns the body to write in place of the request's. Nil if the webhook has given none.
    ///
    /// - Parameter original: The row that the request would update; nil for a new one.
    func bodyFromBeforeSave(for request: ParseRequest, original: ParseObject?) async throws -> JSONObject? {
        let overlaid = try original.map { try Self.overlaying(request.body, on: $0, limits: request.limits) }
        let shown = withFileURLs(overlaid ?? .object(request.body), for: request)
        guard let edited = try await call(.beforeSave, object: shown, original: original?.json, for: request)?.object
        else { return nil }
        let body = original == nil ? edited : Self.changes(in: edited, from: shown, requested: request.body)
        return body.filter { !Self.metadataKeys.contains($0.key) }
    }

    /// The row as `beforeSave` is shown it. Operators stay as they were sent, but dotted keys are applied to their field.
    private static func overlaying(_ body: JSONObject, on original: ParseObject, limits: Limits) throws -> JSON {
        let dottedKeys = body.filter { $0.key.utf8.contains(UInt8(ascii: ".")) }
        let wholeFields = body.filter { !$0.key.utf8.contains(UInt8(ascii: ".")) && !metadataKeys.contains($0.key) }
        var row = original
        _ = try Update(dottedKeys, objectId: row.objectId, limits: limits).apply(to: &row.fields)
        row.fields = row.fields.merging(wholeFields)
        return row.json
    }

    /// A webhook returns the whole row. Where it has left a field as it was shown, only the request's own keys for that
    /// field are written, so that a change that was made during the call is not undone.
    private static func changes(in edited: JSONObject, from shown: JSON, requested: JSONObject) -> JSONObject {
        let members = edited.flatMap { field, value -> [JSONObject.Member] in
            shown[field] == value
                ? Array(requested.filter { $0.key.splitBytes(at: ".")[0] == field }) : [(field, value)]
        }
        return JSONObject(members)
    }
}
