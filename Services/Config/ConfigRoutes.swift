import ConfigModel
import HTTP
import ParseAPI
import ParseCore

/// The routes that read and change the current config.
struct ConfigRoutes {
    /// The keys of a `PUT`.
    static let changeKeys =
        [AcceptedKey("params", holding: .operations), "masterKeyOnly", "rules"] + CommitOptions.keys

    let config: LiveConfig
    let reads: ReadRecorder
    let publisher: Publisher
    let limits: Limits

    var routes: [Route] {
        [
            Route("GET", "config", .anyone, respond: read).withShortcut { reply(to: $0, from: config.snapshot) },
            Route("PUT", "config", .master, respond: change).taking(body: Self.changeKeys),
            Route("GET", "config/explain", .master, respond: explain).taking(parameters: ["installationId"]),
            Route("GET", "config/stream", .anyone) { try config.streams.open(forClient: $0.isFromClient) }
                .outsideBatches,
        ]
    }

    private func read(_ request: ParseRequest) async throws -> Response {
        let snapshot = config.snapshot
        if let reply = reply(to: request, from: snapshot) { return reply }
        let id = request.header("x-parse-installation-id") ?? ""
        let positions = snapshot.varyingPositions
        let stored = try await config.subject(installationId: id, for: positions, in: snapshot)
        let subject = try await config.withJoinedExperiments(stored, for: positions, in: snapshot, now: request.now)
        return serve(subject, from: snapshot, now: request.now)
    }

    /// Returns the reply from memory, or nil if it depends on the caller's stored installation.
    ///
    /// A master gets the plain values, since its SDK may write back what it has read.
    private func reply(to request: ParseRequest, from snapshot: Snapshot) -> Response? {
        guard !request.isMaster else { return snapshot.masterReply }
        guard !snapshot.varyingPositions.isEmpty, let id = request.header("x-parse-installation-id"),
            id.utf8.count <= Limits.identifierBytes
        else { return snapshot.plainReply }
        guard !snapshot.needsInstallation else { return nil }
        return serve(RuleSubject(installationId: id.lowercased(), installation: nil), from: snapshot, now: request.now)
    }

    private func serve(_ subject: RuleSubject, from snapshot: Snapshot, now: Timestamp) -> Response {
        let evaluation = snapshot.evaluate(snapshot.varyingPositions, for: subject, now: now)
        reads.record(installationId: subject.installationId, experiments: evaluation.experiments, at: now)
        return snapshot.reply(with: evaluation.sources)
    }

    private func change(_ request: ParseRequest) async -> Response {
        do {
            let change = try ConfigChange(request.body, limits: limits, now: request.now)
            let commit = try CommitOptions(request, limits: limits)
            try await config.checkTypes(of: change.constraints)
            let version = try await publisher.publish(commit, for: request.callerForWebhook) { old, _ in
                try change.applied(to: old)
            }.number
            return Response(["result": true], headers: [versionHeader(version)])
        } catch {
            var refusal = Response(ParseError(presenting: error))
            refusal.headers = [versionHeader(config.snapshot.version)]
            return refusal
        }
    }

    private func explain(_ request: ParseRequest) async throws -> Response {
        guard let id = request.text("installationId"), id.utf8.count <= Limits.identifierBytes else {
            throw ParseError(.invalidQuery, "explain needs an installationId.")
        }
        let snapshot = config.snapshot
        var subject = try await config.subject(installationId: id)
        let participants = try await config.participants(of: subject, in: snapshot)
        subject.join(participants)
        let parameters = snapshot.document.entries.enumerated().map { position, entry in
            let json = snapshot.explanation(ofParameter: position, for: subject, as: participants, now: request.now)
            return (entry.name, json)
        }
        return Response([
            "version": JSON(snapshot.version), "installationId": .string(subject.installationId),
            "objectId": subject.installation.map { .string($0.objectId) } ?? .null,
            "params": .object(JSONObject(parameters)),
        ])
    }
}
