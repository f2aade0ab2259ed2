import ParseModel

/// The checked body of `PUT /config`.
struct Change: Sendable {
    private let update: Update
    /// The flags that were sent for the parameters that are written.
    private let flags: ByName
    private let rules: JSONObject

    init(_ body: JSONObject, limits: Limits) throws(ParseError) {
        guard body["params"]?.nonNull != nil || body["rules"]?.nonNull != nil else {
            throw ParseError(.invalidJSON, "A change of the config needs params or rules.")
        }
        update = try Update(parameters: try Self.object("params", in: body), limits: limits)
        flags = try Self.flags(ByName(try Self.object("masterKeyOnly", in: body)), for: update)
        rules = try Self.object("rules", in: body)
        for (name, list) in rules { try Self.checkRules(list, of: name, limits: limits) }
    }

    /// What is not named stays as it is: a value, and so too a flag or rules.
    func applied(to old: Document) throws(ParseError) -> Document {
        var values = old.values
        do {
            _ = try update.apply(to: &values)
        } catch {
            throw error.code == .wrongType ? ParseError(.scriptFailed, error.message) : error
        }
        let newRules = ByName(rules)
        let document = Document(
            values.map { name, value in
                let isSecret = flags[name]?.bool ?? old[name]?.isSecret ?? false
                return (
                    name,
                    Parameter(value: value, isSecret: isSecret, rules: newRules[name]?.array ?? old[name]?.rules ?? [])
                )
            })
        if let orphan = rules.first(where: { $0.value != [] && document[$0.key] == nil }) {
            throw ParseError(.invalidJSON, "There are rules for \(orphan.key.quoted), but no such parameter.")
        }
        return document
    }

    private static func object(_ key: String, in body: JSONObject) throws(ParseError) -> JSONObject {
        guard let object = (body[key]?.nonNull ?? [:]).objectOrEmptyList else {
            throw ParseError(.invalidJSON, "\(key) must be an object.")
        }
        return object
    }

    private static func flags(_ sent: ByName, for update: Update) throws(ParseError) -> ByName {
        var flags: [JSONObject.Member] = []
        for edit in update.edits {
            let name = edit.path.root
            // A flag under a dotted name speaks of a part, which is reason to hide the whole but not to publish it.
            guard let flag = sent["\(edit.path)"] == true ? true : sent[name]?.nonNull, flag["__op"] != "Delete" else {
                continue
            }
            guard flag.bool != nil else {
                throw ParseError(.invalidJSON, "masterKeyOnly for \(name.quoted) must be true or false.")
            }
            flags.append((name, flag))
        }
        return ByName(JSONObject(flags.filter { $0.value == false } + flags.filter { $0.value == true }))
    }

    private static func checkRules(_ list: JSON, of name: String, limits: Limits) throws(ParseError) {
        guard let rules = list.array else {
            throw ParseError(.invalidJSON, "The rules for \(name.quoted) must be an array.")
        }
        guard rules.count <= limits.configRules else {
            throw .pastLimit("The number of rules for \(name.quoted)", limits.configRules, "configRules")
        }
        for (position, rule) in rules.enumerated() {
            do {
                _ = try Rule(rule, limits: limits)
            } catch {
                throw ParseError(error.code ?? .invalidJSON, "Rule \(position) for \(name.quoted): \(error.message)")
            }
        }
    }
}
