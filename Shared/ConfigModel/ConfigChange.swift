import ParseCore

/// The checked body of `PUT /config`.
package struct ConfigChange: Sendable {
    private let update: Update
    /// The `masterKeyOnly` flags of the parameters that are written.
    private let flags: MemberIndex
    /// The `masterKeyOnly` flags that were sent for names that are not written.
    private let strayFlags: JSONObject
    private let rules: JSONObject
    /// The `where` of each of those rules.
    package private(set) var constraints: [Where] = []

    package init(_ body: JSONObject, limits: Limits, now: Timestamp) throws(ParseError) {
        guard body["params"]?.nonNull != nil || body["rules"]?.nonNull != nil else {
            throw ParseError(.invalidJSON, "A change of the config needs params or rules.")
        }
        update = try Update(parameters: try body.members(of: "params"), limits: limits)
        rules = try body.members(of: "rules")
        let sentFlags = try body.members(of: "masterKeyOnly")
        flags = try Self.flags(MemberIndex(sentFlags), for: update, rules: rules)
        let written = Set(update.edits.flatMap { [$0.path.root, "\($0.path)"] })
        strayFlags = sentFlags.filter { !written.contains($0.key) && !$0.value.isNull }
        for (name, list) in rules { constraints += try Self.checkRules(list, of: name, limits: limits, now: now) }
    }

    /// Returns the changed config. Values, flags and rules that the change does not name stay as they are. So does a
    /// parameter's experiment, unless the parameter is deleted or made secret.
    package func applied(to old: ConfigDocument) throws(ParseError) -> ConfigDocument {
        var values = old.values
        do {
            _ = try update.apply(to: &values)
        } catch {
            throw error.code == .wrongType ? ParseError(.scriptFailed, error.message) : error
        }
        let newRules = MemberIndex(rules)
        let document = ConfigDocument(
            values.map { name, value in
                let isSecret = flags[name]?.bool ?? old[name]?.isSecret ?? false
                let rules = newRules[name]?.array ?? old[name]?.rules ?? []
                let experiment = isSecret ? nil : old[name]?.experiment
                return (name, ConfigParameter(value: value, isSecret: isSecret, rules: rules, experiment: experiment))
            })
        if let orphan = rules.first(where: { $0.value != [] && document[$0.key] == nil }) {
            throw ParseError(.invalidJSON, "There are rules for \(orphan.key.quoted), but no such parameter.")
        }
        // A flag without its value is accepted only if it changes nothing. Ignoring any other could leave a parameter
        // public that the caller meant to hide.
        for (name, flag) in strayFlags where (flag.bool ?? false) != (document[name]?.isSecret ?? false) {
            throw ParseError(
                .invalidJSON, "masterKeyOnly has \(name.quoted), which params does not. Send the flag with its value.")
        }
        return document
    }

    /// A flag that comes with a part of a parameter, or with its rules alone, can hide it but never publish it.
    private static func flags(_ sent: MemberIndex, for update: Update, rules: JSONObject) throws(ParseError)
        -> MemberIndex
    {
        func flag(_ key: String) throws(ParseError) -> JSON? {
            guard let flag = sent[key]?.nonNull, flag["__op"] != "Delete" else { return nil }
            guard flag.bool != nil else {
                throw ParseError(.invalidJSON, "masterKeyOnly for \(key.quoted) must be true or false.")
            }
            return flag
        }
        var flags: [JSONObject.Member] = []
        for name in update.edits.map(\.path.root) {
            if let flag = try flag(name) { flags.append((name, flag)) }
        }
        let parts = update.edits.map { (key: "\($0.path)", name: $0.path.root) } + rules.keys.map { ($0, $0) }
        for (key, name) in parts where try flag(key) == true { flags.append((name, true)) }
        return MemberIndex(JSONObject(flags))
    }

    private static func checkRules(_ list: JSON, of name: String, limits: Limits, now: Timestamp) throws(ParseError)
        -> [Where]
    {
        guard let rules = list.array else {
            throw ParseError(.invalidJSON, "The rules for \(name.quoted) must be an array.")
        }
        guard rules.count <= limits.configRules else {
            throw .pastLimit("The number of rules for \(name.quoted)", limits.configRules, "configRules")
        }
        return try rules.enumerated().map { position, rule throws(ParseError) in
            do throws(ParseError) {
                return try ConfigRule(rule, limits: limits, now: now).constraints
            } catch {
                throw ParseError(error.code ?? .invalidJSON, "Rule \(position) for \(name.quoted): \(error.message)")
            }
        }
    }
}
