import ParseModel
import Storage

struct Parameter: Equatable, Sendable {
    var value: JSON
    /// Parse's `masterKeyOnly`.
    var isSecret = false
    /// As they were written.
    var rules: [JSON] = []

    var json: JSON { ["value": value, "masterKeyOnly": .bool(isSecret), "rules": .array(rules)] }
}

/// The whole config, as one version has it.
struct Document: Sendable {
    /// In the order in which they were added.
    let entries: [(name: String, parameter: Parameter)]
    /// The keys are JSON strings, which, unlike `String`, compare by bytes.
    private let positions: [JSON: Int]

    init(_ entries: [(name: String, parameter: Parameter)] = []) {
        self.entries = entries
        positions = Dictionary(entries.enumerated().map { (.string($1.name), $0) }) { first, _ in first }
    }

    subscript(name: String) -> Parameter? { position(of: name).map { entries[$0].parameter } }

    func position(of name: String) -> Int? { positions[.string(name)] }

    var values: JSONObject { JSONObject(entries.map { ($0.name, $0.parameter.value) }) }

    /// The body of `GET /config`.
    var parseForm: JSONObject {
        let flags = JSONObject(entries.map { ($0.name, .bool($0.parameter.isSecret)) })
        return ["params": .object(values), "masterKeyOnly": .object(flags)]
    }

    /// What is stored, and what `GET /config/versions/:n` shows.
    var fullForm: JSONObject {
        let rules = entries.filter { !$0.parameter.rules.isEmpty }.map { ($0.name, JSON.array($0.parameter.rules)) }
        return parseForm.merging(["rules": .object(JSONObject(rules))])
    }

    init(fullForm json: JSON) {
        let (flags, rules) = (ByName(json["masterKeyOnly"]?.object ?? [:]), ByName(json["rules"]?.object ?? [:]))
        self.init(
            (json["params"]?.object ?? [:]).map { name, value in
                (name, Parameter(value: value, isSecret: flags[name] != false, rules: rules[name]?.array ?? []))
            })
    }

    /// The parameters whose value, flag or rules differ in `newer`.
    func differences(to newer: Document) -> [(name: String, old: Parameter?, new: Parameter?)] {
        let names = entries.map(\.name) + newer.entries.map(\.name).filter { position(of: $0) == nil }
        return names.map { ($0, self[$0], newer[$0]) }.filter { $0.1 != $0.2 }
    }

    /// This document with the parameters of these names made secret.
    func hiding(_ names: Set<JSON>) -> Document {
        Document(
            entries.map { name, parameter in
                var parameter = parameter
                parameter.isSecret = parameter.isSecret || names.contains(.string(name))
                return (name, parameter)
            })
    }
}

/// An object's members, for when there may be thousands to look up.
struct ByName: Sendable {
    private let members: [JSON: JSON]

    init(_ object: JSONObject) {
        members = Dictionary(object.map { (.string($0.key), $0.value) }) { first, _ in first }
    }

    subscript(name: String) -> JSON? { members[.string(name)] }
}

extension ConfigVersionStore {
    func require(_ number: Int) throws -> (version: ConfigVersion, document: Document) {
        guard let (version, body) = try find(number: number) else { throw ParseError.noVersion(String(number)) }
        return (version, Document(fullForm: body))
    }

    /// An earlier version as a rollback restores it: what is secret `today`, or was when it was deleted, stays so.
    func restored(_ number: Int, today: Document) throws -> Document {
        let earlier = try require(number).document
        var secrets = Set(today.entries.filter(\.parameter.isSecret).map { JSON.string($0.name) })
        var deleted = Set(earlier.entries.filter { today[$0.name] == nil }.map { JSON.string($0.name) })
        var cursor = Int.max
        // The last change to a parameter that is gone was its deletion.
        while !deleted.isEmpty, let version = try list(before: cursor, limit: 1).first, version.number > number {
            let names = version.changed.filter { deleted.remove(.string($0)) != nil }
            let before = names.isEmpty ? Document() : try document(version.number - 1)
            secrets.formUnion(names.filter { before[$0]?.isSecret == true }.map(JSON.string))
            cursor = version.number
        }
        return earlier.hiding(secrets)
    }

    /// Version 0 is the empty config before the first write.
    func document(_ number: Int) throws -> Document { number == 0 ? Document() : try require(number).document }
}

extension ParseError {
    static func noVersion(_ number: String) -> ParseError {
        ParseError(.objectNotFound, "The config version \(number.quoted) does not exist.")
    }
}
