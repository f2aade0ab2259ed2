import ConfigModel
import HTTP
import ParseAPI
import ParseCore
import Platform

/// One version of the config, with its rules and experiments compiled and its replies already serialised.
final class Snapshot: Sendable {
    /// Where a parameter's value for some caller comes from.
    enum ValueSource: Hashable {
        case plain
        case rule(position: Int)
        case treatment
    }

    /// What a caller is served of some parameters.
    struct Evaluation {
        /// One for each of the parameters.
        var sources: [ValueSource] = []
        /// The object ids of their experiments in which the caller has a group.
        var experiments: [String] = []
    }

    private static let maxCachedBytes = 16 << 20

    let version: Int
    let document: ConfigDocument
    /// Each parameter's rules, at the parameter's position in the document.
    let rules: [[ConfigRule]]
    /// Each parameter's experiment, likewise.
    let experiments: [ServedExperiment?]
    let experimentCount: Int
    let masterReply: Response
    /// The reply for a client that no rule applies to.
    let plainReply: Response
    /// Whether a client's reply can depend on its stored installation.
    let needsInstallation: Bool
    /// The positions of the parameters that have rules or an experiment, and are not secret.
    let varyingPositions: [Int]

    private let cachedReplies = BoundedCache<[ValueSource], Response>(capacity: maxCachedBytes)

    init(version: Int, document: ConfigDocument, limits: Limits, now: Timestamp) throws(ParseError) {
        // What was accepted once must stay readable, even if a limit has been lowered since.
        var limits = limits
        limits.queryClauses = .max
        limits.inValues = .max
        limits.jsonValues = .max
        limits.jsonDepth = 512
        let rules = try document.entries.map { entry throws(ParseError) in
            try entry.parameter.rules.map { rule throws(ParseError) in try ConfigRule(rule, limits: limits, now: now) }
        }
        let experiments = try document.entries.map { entry throws(ParseError) in
            try entry.parameter.experiment.map { each throws(ParseError) in
                try ServedExperiment(each, limits: limits, now: now)
            }
        }
        self.version = version
        self.document = document
        self.rules = rules
        self.experiments = experiments
        experimentCount = experiments.count { $0 != nil }
        varyingPositions = rules.indices.filter {
            (!rules[$0].isEmpty || experiments[$0] != nil) && !document.entries[$0].parameter.isSecret
        }
        needsInstallation = varyingPositions.contains {
            rules[$0].contains(where: \.needsInstallation) || experiments[$0]?.rule.needsInstallation == true
        }
        masterReply = Self.reply(version: version, entries: document.entries)
        plainReply = Self.reply(version: version, entries: document.entries.filter { !$0.parameter.isSecret })
    }

    /// An experiment's treatment comes before the parameter's rules.
    func evaluate(_ positions: [Int], for subject: RuleSubject, now: Timestamp) -> Evaluation {
        var evaluation = Evaluation()
        evaluation.sources.reserveCapacity(positions.count)
        for position in positions {
            if let experiment = experiments[position], let group = experiment.group(of: subject, now: now) {
                evaluation.experiments.reserveCapacity(experimentCount)
                evaluation.experiments.append(experiment.objectId)
                if group == .treatment {
                    evaluation.sources.append(.treatment)
                    continue
                }
            }
            let rule = matchingRule(ofParameter: position, for: subject, now: now)
            evaluation.sources.append(rule.map(ValueSource.rule) ?? .plain)
        }
        return evaluation
    }

    /// The position of the first rule that matches.
    func matchingRule(ofParameter position: Int, for subject: RuleSubject, now: Timestamp) -> Int? {
        guard !rules[position].isEmpty else { return nil }
        let name = document.entries[position].name
        return rules[position].firstIndex { $0.mismatch(for: subject, parameter: name, now: now) == nil }
    }

    /// Whether the subject's value can depend on a stored field other than those that the caller has given.
    ///
    /// An experiment's groups must get the same answer, or a look-up that fails would keep only one from being counted.
    func needsLookUp(forParameter position: Int, of subject: RuleSubject, givenFields: [String]) -> Bool {
        if let experiment = experiments[position], experiment.rule.needsInstallation,
            experiment.draw.group(of: subject.installationId) != nil
        {
            return true
        }
        let name = document.entries[position].name
        for rule in rules[position] where rule.percentIncludes(subject, parameter: name) {
            guard rule.needsInstallation else { return false }
            if givenFields.isEmpty || !rule.readsOnly(givenFields) { return true }
        }
        return false
    }

    func value(ofParameter position: Int, from source: ValueSource) -> JSON {
        switch source {
        case .plain: document.entries[position].parameter.value
        case .rule(let rule): rules[position][rule].value
        case .treatment: experiments[position]?.rule.value ?? .null
        }
    }

    /// Clients whose values have the same sources share one serialised reply.
    ///
    /// - Parameter sources: One for each of `varyingPositions`.
    func reply(with sources: [ValueSource]) -> Response {
        if let reply = cachedReplies[sources] { return reply }
        var entries = document.entries
        for (position, source) in zip(varyingPositions, sources) {
            entries[position].parameter.value = value(ofParameter: position, from: source)
        }
        let reply = Self.reply(version: version, entries: entries.filter { !$0.parameter.isSecret })
        cachedReplies.store(
            reply, for: sources, cost: reply.body.count + sources.count * MemoryLayout<ValueSource>.stride + 256)
        return reply
    }

    private static func reply(version: Int, entries: [(name: String, parameter: ConfigParameter)]) -> Response {
        let body: JSONObject = version == 0 ? ["params": [:]] : ConfigDocument(entries).parseForm
        return Response(.object(body), headers: [versionHeader(version)]).tagged
    }
}

/// The header that tells which version a response is about.
func versionHeader(_ version: Int) -> Header { ("X-Belfry-Config-Version", String(version)) }
