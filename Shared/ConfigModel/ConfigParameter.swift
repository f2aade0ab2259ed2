import ParseCore

/// One named value of the config, with who may see it and the rules that override it.
package struct ConfigParameter: Equatable, Sendable {
    package var value: JSON
    /// Whether only a master may read it. Parse calls this `masterKeyOnly`.
    package var isSecret = false
    /// The rules as they were written. `ConfigRule` compiles one.
    package var rules: [JSON] = []
    /// A secret has none.
    package var experiment: RunningExperiment?

    package var json: JSON {
        var json: JSONObject = ["value": value, "masterKeyOnly": .bool(isSecret), "rules": .array(rules)]
        json["experiment"] = experiment?.json
        return .object(json)
    }
}
