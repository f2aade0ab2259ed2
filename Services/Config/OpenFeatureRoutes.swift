import HTTP
import ParseModel
import ServiceKit

/// OpenFeature's remote evaluation protocol, in which each parameter is a flag. Its errors have its own form.
struct OpenFeatureRoutes {
    private static let invalidContext: JSONObject = [
        "errorCode": "INVALID_CONTEXT", "errorDetails": "context must be an object, and its targetingKey a string.",
    ]

    let config: LiveConfig

    var routes: [Route] {
        [
            Route("POST", "ofrep/v1/evaluate/flags", .anyone, writes: false, respond: evaluateAll),
            Route("POST", "ofrep/v1/evaluate/flags/:key", .anyone, writes: false, respond: evaluateOne),
        ].map(\.outsideBatches)
    }

    private func evaluateOne(_ request: ParseRequest) async -> Response {
        let (snapshot, key) = (config.snapshot, JSON.string(request.id))
        guard let context = Self.context(of: request) else {
            return Response(.object(Self.invalidContext.merging(["key": key])), status: 400)
        }
        // To a client, a secret looks just like a flag that does not exist.
        guard let position = snapshot.document.position(of: request.id), snapshot.shows(position, to: request) else {
            return Response(
                ["key": key, "errorCode": "FLAG_NOT_FOUND", "errorDetails": "There is no such flag."], status: 404)
        }
        let subject = await subject(of: context, rules: snapshot.rules[position])
        return Response(snapshot.evaluation(of: position, for: subject), headers: [versionHeader(snapshot.version)])
    }

    private func evaluateAll(_ request: ParseRequest) async -> Response {
        guard let context = Self.context(of: request) else {
            return Response(.object(Self.invalidContext), status: 400)
        }
        let snapshot = config.snapshot
        let positions = snapshot.rules.indices.filter { snapshot.shows($0, to: request) }
        let subject = await subject(of: context, rules: positions.flatMap { snapshot.rules[$0] })
        let flags = positions.map { snapshot.evaluation(of: $0, for: subject) }
        return Response(["flags": .array(flags)], headers: [versionHeader(snapshot.version)]).tagged
    }

    private static func context(of request: ParseRequest) -> JSONObject? {
        let context = (request.body["context"]?.nonNull ?? [:]).objectOrEmptyList
        return (context?["targetingKey"]?.nonNull ?? "").string == nil ? nil : context
    }

    /// The context's other fields are laid over the stored installation, or stand in for it.
    private func subject(of context: JSONObject, rules: [Rule]) async -> Subject? {
        guard let id = context["targetingKey"]?.string, !id.isEmpty else { return nil }
        let stored = await config.subject(
            installationId: id, needsInstallation: rules.contains(where: \.needsInstallation))
        let overlay = context.filter { $0.key != "targetingKey" }.mapValues { (try? $0.normalized()) ?? $0 }
        guard !overlay.isEmpty else { return stored }
        var installation =
            stored.installation
            ?? ParseObject(createdAt: .now, fields: ["installationId": .string(stored.installationId)])
        installation.fields = installation.fields.merging(overlay)
        return Subject(installationId: stored.installationId, installation: installation)
    }
}

extension Snapshot {
    fileprivate func shows(_ position: Int, to request: ParseRequest) -> Bool {
        request.isMaster || !document.entries[position].parameter.isSecret
    }

    /// The protocol has no null. A flag without a value tells the provider to use its caller's default.
    fileprivate func evaluation(of position: Int, for subject: Subject?) -> JSON {
        let rule = fittingRule(ofParameter: position, for: subject, now: .now)
        var flag: JSONObject = [
            "key": .string(document.entries[position].name),
            "reason": rule.map { rules[position][$0].percent == nil ? "TARGETING_MATCH" : "SPLIT" } ?? "STATIC",
            "variant": rule.map { "rule-\($0)" } ?? "plain",
        ]
        flag["value"] = value(ofParameter: position, rule: rule).nonNull
        return .object(flag)
    }
}
