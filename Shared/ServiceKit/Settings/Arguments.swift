import ParseModel

/// A command line, read against the options that the command takes.
package struct Arguments: Sendable {
    /// By option name. A list that is given several times holds every value.
    private(set) var values: [String: JSON] = [:]
    package private(set) var operands: [String] = []

    init(_ words: [String], options: [Option]) throws(UsageError) {
        var rest = words[...]
        while let word = rest.popFirst() {
            if word == "--" {
                operands += exchange(&rest, with: [])
            } else if word.hasPrefix("--") {
                try read(word, from: &rest, options: options)
            } else {
                operands.append(word)
            }
        }
    }

    package subscript(name: String) -> Setting? {
        values[name].map { Setting(json: $0, name: Option(name, .text, "").flag, folder: ".") }
    }

    private mutating func read(_ word: String, from rest: inout ArraySlice<String>, options: [Option])
        throws(UsageError)
    {
        let parts = word.splitBytes(at: "=", maxSplits: 1)
        guard let option = options.first(where: { $0.flag == parts[0] }) else {
            throw UsageError("Unknown option \(parts[0]).")
        }
        let isFollowedByValue = rest.first?.hasPrefix("--") == false
        guard
            let text = parts.count == 2
                ? parts[1] : option.kind == .toggle ? "true" : isFollowedByValue ? rest.popFirst() : nil
        else { throw UsageError("\(option.flag) needs a value.") }
        let value = try option.value(from: text, source: option.flag)
        if option.kind == .list, let earlier = values[option.name] {
            values[option.name] = .array([earlier, value].flatMap { $0.array ?? [$0] })
        } else {
            values[option.name] = value
        }
    }
}
