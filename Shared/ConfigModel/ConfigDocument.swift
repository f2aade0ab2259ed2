import ParseCore

/// The whole config, as one version has it.
package struct ConfigDocument: Sendable {
    /// The parameters, in the order in which they were added.
    package let entries: [(name: String, parameter: ConfigParameter)]
    /// The keys are JSON strings, which, unlike `String`, compare by bytes.
    private let positions: [JSON: Int]

    package init(_ entries: [(name: String, parameter: ConfigParameter)] = []) {
        self.entries = entries
        positions = Dictionary(entries.enumerated().map { (.string($1.name), $0) }) { first, _ in first }
    }

    package subscript(name: String) -> ConfigParameter? { position(of: name).map { entries[$0].parameter } }

    package func position(of name: String) -> Int? { positions[.string(name)] }

    package var values: JSONObject { JSONObject(entries.map { ($0.name, $0.parameter.value) }) }

    /// The body of `GET /config`.
    package var parseForm: JSONObject {
        let flags = JSONObject(entries.map { ($0.name, .bool($0.parameter.isSecret)) })
        return ["params": .object(values), "masterKeyOnly": .object(flags)]
    }

    /// What is stored, and what `GET /config/versions/:n` shows. A release that knows no experiments passes over their
    /// key, and serves the rest.
    package var fullForm: JSONObject {
        let rules = entries.filter { !$0.parameter.rules.isEmpty }.map { ($0.name, JSON.array($0.parameter.rules)) }
        let experiments = entries.compactMap { name, parameter in parameter.experiment.map { (name, $0.json) } }
        var form = parseForm.merging(["rules": .object(JSONObject(rules))])
        form["experiments"] = experiments.isEmpty ? nil : .object(JSONObject(experiments))
        return form
    }

    package init(fullForm json: JSON) {
        let flags = MemberIndex(json["masterKeyOnly"]?.object ?? [:])
        let rules = MemberIndex(json["rules"]?.object ?? [:])
        let experiments = MemberIndex(json["experiments"]?.object ?? [:])
        self.init(
            (json["params"]?.object ?? [:]).map { name, value in
                let parameter = ConfigParameter(
                    value: value, isSecret: flags[name] != false, rules: rules[name]?.array ?? [],
                    experiment: RunningExperiment(experiments[name]))
                return (name, parameter)
            })
    }

    /// The parameters whose value, flag, rules or experiment differ in `newer`.
    package func differences(to newer: ConfigDocument) -> [(name: String, old: ConfigParameter?, new: ConfigParameter?)]
    {
        let names = entries.map(\.name) + newer.entries.map(\.name).filter { position(of: $0) == nil }
        return names.map { ($0, self[$0], newer[$0]) }.filter { $0.1 != $0.2 }
    }

    /// Throws if the config grows past a limit. One that already exceeds a lowered limit can still be made smaller.
    package func checkSize(replacing old: ConfigDocument, limits: Limits) throws(ParseError) {
        guard entries.count <= max(limits.configParameters, old.entries.count) else {
            throw .pastLimit("The number of parameters", limits.configParameters, "configParameters")
        }
        guard byteCount <= max(limits.configBytes, old.byteCount) else {
            throw .pastLimit("The config's size in bytes", limits.configBytes, "configBytes")
        }
    }

    private var byteCount: Int {
        var total = 0
        for (name, parameter) in entries {
            total += JSON.string(name).bytes.count + parameter.value.bytes.count
            for rule in parameter.rules { total += rule.bytes.count }
            total += parameter.experiment?.json.bytes.count ?? 0
        }
        return total
    }

    /// This document with the parameters of these names made secret.
    package func hiding(_ names: Set<JSON>) -> ConfigDocument {
        ConfigDocument(
            entries.map { name, parameter in
                var parameter = parameter
                parameter.isSecret = parameter.isSecret || names.contains(.string(name))
                return (name, parameter)
            })
    }
}
