import AnalyticsModel
import ConfigModel
import HTTP
import ParseAPI
import ParseCore
import Storage

/// The routes that start, report on and end the config's experiments.
struct ExperimentRoutes {
    private static let maxListLength = 1000

    let config: LiveConfig
    let publisher: Publisher
    let storage: ConfigStorage
    let limits: Limits

    var routes: [Route] {
        [
            Route("POST", "config/experiments", .master, respond: start)
                .taking(body: ExperimentDefinition.keys + CommitOptions.keys),
            Route("GET", "config/experiments", .master, respond: list).taking(parameters: ["state", "limit", "skip"]),
            Route("GET", "config/experiments/:id", .master, respond: report),
            Route("POST", "config/experiments/:id/stop", .master, respond: stop).taking(body: CommitOptions.keys),
            Route("POST", "config/experiments/:id/ship", .master, respond: ship)
                .taking(body: ["removeRules"] + CommitOptions.keys),
        ]
    }

    private func start(_ request: ParseRequest) async throws -> Response {
        let definition = try ExperimentDefinition(request.body, limits: limits, now: request.now)
        let message = "Start an experiment on \(definition.parameter.quoted)"
        let commit = try CommitOptions(request, defaultMessage: message, limits: limits)
        try await config.checkTypes(of: [definition.constraints])
        let objectId = ParseObject.randomId()
        let caller = request.callerForWebhook.naming(experiment: objectId, on: definition.parameter, as: .running)
        let version = try await publisher.publish(commit, for: caller) { current, _ in
            try definition.started(as: objectId, in: current)
        } alongside: { store, version in
            try store.experiments.insert(objectId: objectId, definition: definition.json, startVersion: version)
        }.number
        // After this long, ingest in every process passes on the events of its goal and guard.
        try? await Task.sleep(for: EventSubscriptions.lifetime)
        return Response(
            ["objectId": .string(objectId), "version": JSON(version)], status: 201, headers: [versionHeader(version)])
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        let limit = min(try request.parameters.wholeNumber("limit") ?? 100, Self.maxListLength)
        let skip = try request.parameters.wholeNumber("skip") ?? 0
        let state = try request.parameters["state"].map { given in
            guard let state = ConfigExperiment.State.allCases.first(where: { $0.name == given.string }) else {
                throw ParseError(.invalidQuery, "state must be running, stopped, shipped or rolledBack.")
            }
            return state
        }
        let reports = try await storage.read { store in
            let experiments = try store.experiments.list(in: state, skip: skip, limit: limit)
            return try ExperimentReport.all(of: experiments, in: store).map { JSON.object($0.json) }
        }
        return Response(["results": .array(reports)])
    }

    private func report(_ request: ParseRequest) async throws -> Response {
        let objectId = request.pathParameter
        return try await storage.read { store in
            let reports = try ExperimentReport.all(of: [try store.requireExperiment(objectId)], in: store)
            return Response(try reports[0].json(withHistoryIn: store))
        }
    }

    private func stop(_ request: ParseRequest) async throws -> Response {
        let (_, version) = try await end(request, reason: .stopped, verb: "Stop") { _ in }
        return Response(["version": JSON(version)], headers: [versionHeader(version)])
    }

    private func ship(_ request: ParseRequest) async throws -> Response {
        guard let removesRules = (request.body["removeRules"]?.nonNull ?? false).bool else {
            throw ParseError(.invalidJSON, "removeRules must be true or false.")
        }
        let (name, version) = try await end(request, reason: .shipped, verb: "Ship") { parameter in
            parameter.value = parameter.experiment?.rule["value"] ?? parameter.value
            if removesRules { parameter.rules = [] }
        }
        let rulesKept = try await storage.read { try $0.document(version)[name]?.rules.count ?? 0 }
        return Response(["version": JSON(version), "rulesKept": JSON(rulesKept)], headers: [versionHeader(version)])
    }

    /// Returns the experiment's parameter, and the version that ended it, which an earlier request may have made.
    private func end(
        _ request: ParseRequest, reason: ConfigExperiment.EndReason, verb: String,
        change: @escaping @Sendable (inout ConfigParameter) -> Void
    ) async throws -> (parameter: String, version: Int) {
        let objectId = request.pathParameter
        var experiment = try await storage.read { try $0.requireExperiment(objectId) }
        let name = experiment.parameter
        var commit = try CommitOptions(
            request, defaultMessage: "\(verb) the experiment on \(name.quoted)", limits: limits)
        commit.endReason = reason
        if experiment.state == .running {
            let caller = request.callerForWebhook.naming(experiment: objectId, on: name, as: reason.state)
            _ = try await publisher.publish(commit, for: caller) { current, _ in
                current.changing(name) { parameter in
                    guard parameter.experiment?.objectId == objectId else { return }
                    change(&parameter)
                    parameter.experiment = nil
                }
            }
            experiment = try await storage.read { try $0.requireExperiment(objectId) }
        }
        guard let ending = experiment.ending, experiment.state == reason.state else {
            let cause = experiment.ending?.reason ?? .overwritten
            throw ParseError(.conflict, "The experiment has ended already, as \(cause.state.name).")
        }
        return (name, ending.version)
    }
}

extension ConfigVersionStore {
    fileprivate func requireExperiment(_ objectId: String) throws -> ConfigExperiment {
        guard let experiment = try experiments.find(objectId: objectId) else {
            throw ParseError(.objectNotFound, "The experiment \(objectId.quoted) does not exist.")
        }
        return experiment
    }
}

extension JSONObject {
    /// These fields of a webhook's call, with the experiment that the version starts or ends.
    func naming(experiment objectId: String, on parameter: String, as state: ConfigExperiment.State) -> JSONObject {
        let experiment: JSON = [
            "objectId": .string(objectId), "parameter": .string(parameter), "state": .string(state.name),
        ]
        return merging(["experiment": experiment])
    }
}
