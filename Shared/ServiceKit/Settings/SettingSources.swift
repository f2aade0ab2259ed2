import ParseModel
import Platform

/// Where settings come from: a flag beats a variable, which beats the file named by `--config`.
package struct SettingSources: Sendable {
    /// The strongest first.
    private var layers: [Setting] = []
    /// What the file holds that Belfry has no use for.
    package private(set) var warnings: [String] = []

    package init(_ arguments: Arguments, variable: (String) -> String? = CurrentProcess.variable) throws {
        var variables: [String: JSON] = [:]
        for option in Settings.options {
            guard let text = variable(option.variable), !text.isEmpty else { continue }
            variables[option.name] = try option.value(from: text, source: option.variable)
        }
        layers = [arguments.values, variables].map { Setting(json: Self.nested($0), name: "", folder: ".") }
        if let path = try self["config"]?.path() { try addFile(at: path) }
    }

    /// - Parameter name: With dots for nesting.
    package subscript(name: String) -> Setting? {
        let keys = name.splitBytes(at: ".")
        return layers.lazy.compactMap { layer in keys.reduce(Optional(layer)) { $0?[$1] } }.first
    }

    /// Adds values that every other source beats.
    package mutating func suggest(_ values: JSON) { layers.append(Setting(json: values, name: "", folder: ".")) }

    private mutating func addFile(at path: String) throws {
        let bytes = try Files.read(path)
        let json: JSON
        do {
            json = try JSON(parsing: bytes)
        } catch {
            throw UsageError("\(path): \(error).")
        }
        guard var object = json.object else { throw UsageError("\(path) must hold a JSON object.") }
        var unused = Self.unusedKeys(in: object, prefix: "")
        if let rules = object["rateLimit"], rules.array != nil || rules.object != nil {
            object["rateLimit"] = nil  // Parse Server's rules by path have no counterpart here.
            unused.append("rateLimit (Belfry takes one number, the requests a second)")
        }
        layers.append(Setting(json: .object(object), name: "", folder: Files.folder(of: path)))
        guard !unused.isEmpty else { return }
        let advice =
            unused.contains("databaseURI")
            ? " Belfry does not read Parse Server's database: see database, and bring the rows over with belfry import."
            : ""
        warnings.append("\(path) has settings that Belfry does not use: \(unused.joined(separator: ", ")).\(advice)")
    }

    private static func unusedKeys(in object: JSONObject, prefix: String) -> [String] {
        object.flatMap { key, value -> [String] in
            let name = prefix + key
            if let inner = value.object, Settings.options.contains(where: { $0.name.hasPrefix(name + ".") }) {
                return unusedKeys(in: inner, prefix: name + ".")
            }
            return Settings.options.contains { $0.name == name } ? [] : [name]
        }
    }

    /// Turns `push.ios` into `ios` inside `push`. In sorted order a whole object comes before its parts.
    private static func nested(_ values: [String: JSON]) -> JSON {
        var result = JSONObject()
        for (name, value) in values.sorted(by: { $0.key < $1.key }) {
            let keys = name.splitBytes(at: ".", maxSplits: 1)
            result[keys[0]] =
                keys.count == 1 ? value : .object((result[keys[0]]?.object ?? [:]).merging([keys[1]: value]))
        }
        return .object(result)
    }
}
