import ConfigModel
import HTTP
import ParseAPI
import ParseCore

/// OpenFeature's remote evaluation protocol, in which each parameter is a flag. Its errors have its own form.
struct OpenFeatureRoutes {
    let config: LiveConfig
    let reads: ReadRecorder
    let limits: Limits

    private var invalidContext: JSONObject {
        let rules =
            "context must be an object of up to \(limits.columns) fields and \(limits.installationBytes) bytes, "
            + "and its targetingKey a string of up to \(Limits.identifierBytes) bytes."
        return ["errorCode": "INVALID_CONTEXT", "errorDetails": .string(rules)]
    }

    var routes: [Route] {
        [
            Route("POST", "ofrep/v1/evaluate/flags", .anyone, allowsReadOnlyKey: true, respond: evaluateAll),
            Route("POST", "ofrep/v1/evaluate/flags/:key", .anyone, allowsReadOnlyKey: true, respond: evaluateOne),
        ].map { $0.outsideBatches.taking(body: ["context"], code: .invalidQuery).presentingErrors(Self.refusal) }
    }

    /// Whatever is wrong with a request itself is a 400 with an `errorCode`. Other errors keep Parse's keys too.
    private static func refusal(_ error: ParseError, captures: [String]) -> Response {
        var json: JSONObject = ["errorDetails": .string(error.message)]
        if [400, 413, 415].contains(error.status) {
            json["errorCode"] = error.code == nil ? "PARSE_ERROR" : "GENERAL"
            json["key"] = captures.last.map(JSON.string)
            return Response(.object(json), status: 400)
        }
        let body = JSON.object((error.json.object ?? [:]).merging(json))
        guard error == .pastRateLimit else { return Response(body, status: error.status) }
        return Response(body, status: 429, headers: [("Retry-After", "1")])
    }

    private func evaluateOne(_ request: ParseRequest) async throws -> Response {
        let snapshot = config.snapshot
        let key = JSON.string(request.pathParameter)
        guard let context = self.context(of: request) else {
            return Response(.object(invalidContext.merging(["key": key])), status: 400)
        }
        // To a client, a secret looks just like a flag that does not exist.
        guard let position = snapshot.document.position(of: request.pathParameter),
            snapshot.shows(position, to: request)
        else {
            return Response(
                ["key": key, "errorCode": "FLAG_NOT_FOUND", "errorDetails": "There is no such flag."], status: 404)
        }
        let flags = try await flags(at: [position], for: context, in: snapshot, now: request.now)
        return Response(flags[0], headers: [versionHeader(snapshot.version)])
    }

    private func evaluateAll(_ request: ParseRequest) async throws -> Response {
        guard let context = self.context(of: request) else {
            return Response(.object(invalidContext), status: 400)
        }
        let snapshot = config.snapshot
        let positions = snapshot.rules.indices.filter { snapshot.shows($0, to: request) }
        let flags = try await flags(at: positions, for: context, in: snapshot, now: request.now)
        return Response(["flags": .array(flags)], headers: [versionHeader(snapshot.version)]).tagged
    }

    /// The device takes part in the experiments of these flags alone.
    private func flags(at positions: [Int], for context: JSONObject, in snapshot: Snapshot, now: Timestamp)
        async throws -> [JSON]
    {
        guard let given = try await subject(of: context, for: positions, in: snapshot, now: now) else {
            return positions.map { snapshot.flag(at: $0, from: .plain) }
        }
        let subject = try await config.withJoinedExperiments(given, for: positions, in: snapshot, now: now)
        let evaluation = snapshot.evaluate(positions, for: subject, now: now)
        reads.record(installationId: subject.installationId, experiments: evaluation.experiments, at: now)
        return zip(positions, evaluation.sources).map(snapshot.flag)
    }

    /// Returns nil for an invalid context. Any client can have rules run on one, so an installation's limits apply.
    private func context(of request: ParseRequest) -> JSONObject? {
        guard let context = (request.body["context"]?.nonNull ?? [:]).objectOrEmptyList,
            let key = (context["targetingKey"]?.nonNull ?? "").string, key.utf8.count <= Limits.identifierBytes,
            context.count <= limits.columns, JSON.object(context).bytes.count <= limits.installationBytes
        else { return nil }
        return context
    }

    /// Returns nil if the context names no installation. Its other fields override those of the stored installation,
    /// or stand in for it if there is none.
    private func subject(of context: JSONObject, for positions: [Int], in snapshot: Snapshot, now: Timestamp)
        async throws -> RuleSubject?
    {
        guard let id = context["targetingKey"]?.string, !id.isEmpty else { return nil }
        let overlay = context.filter { $0.key != "targetingKey" }.mapValues { (try? $0.normalized()) ?? $0 }
        let stored = try await config.subject(
            installationId: id, for: positions, in: snapshot, givenFields: Array(overlay.keys))
        guard !overlay.isEmpty else { return stored }
        let row = stored.installation
        let installation = ParseObject(
            objectId: overlay["objectId"]?.string ?? row?.objectId ?? "",
            createdAt: overlay["createdAt"]?.date ?? row?.createdAt ?? now,
            updatedAt: overlay["updatedAt"]?.date ?? row?.updatedAt ?? now,
            fields: (row?.fields ?? ["installationId": .string(stored.installationId)]).merging(overlay))
        return RuleSubject(installationId: stored.installationId, installation: installation, key: stored.key)
    }
}

extension Snapshot {
    fileprivate func shows(_ position: Int, to request: ParseRequest) -> Bool {
        request.isMaster || !document.entries[position].parameter.isSecret
    }

    /// The protocol has no null. A flag without a value tells the provider to use its caller's default.
    fileprivate func flag(at position: Int, from source: ValueSource) -> JSON {
        let (reason, variant): (JSON, JSON) =
            switch source {
            case .plain: ("STATIC", "plain")
            case .rule(let rule): (rules[position][rule].percent == nil ? "TARGETING_MATCH" : "SPLIT", "rule-\(rule)")
            case .treatment: ("SPLIT", "treatment")
            }
        var flag: JSONObject = ["key": .string(document.entries[position].name), "reason": reason, "variant": variant]
        flag["value"] = value(ofParameter: position, from: source).nonNull
        return .object(flag)
    }
}
