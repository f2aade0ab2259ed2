import ParseCore
import Platform

/// A value from a flag, a variable or the settings file. Reading it as the wrong kind gives an error that names it.
///
/// Errors never repeat the value, which may be a key.
package struct Setting: Sendable {
    package let json: JSON
    package let name: String
    /// The folder against which a relative path in the value is resolved.
    let folder: String

    package subscript(key: String) -> Setting? {
        json[key]?.nonNull.map { Setting(json: $0, name: name.isEmpty ? key : "\(name).\(key)", folder: folder) }
    }

    package func required(_ key: String) throws(UsageError) -> Setting {
        guard let setting = self[key] else { throw invalid(expected: "an object with \(key)") }
        return setting
    }

    /// Throws unless it is an object with no other keys than these, so that a misspelt one is not ignored.
    package func requireKeys(among known: [String]) throws(UsageError) {
        guard let keys = json.object?.keys else { throw invalid(expected: "an object") }
        guard let unknown = keys.first(where: { !known.contains($0) }) else { return }
        throw UsageError("\(name) has no key \(unknown.quoted). It takes \(known.joined(separator: ", ")).")
    }

    /// The elements of a list. Any other value counts as a list of one.
    package var items: [Setting] {
        json.array?.enumerated().map { Setting(json: $1, name: "\(name)[\($0)]", folder: folder) } ?? [self]
    }

    package func text() throws(UsageError) -> String {
        guard let text = json.string, !text.isEmpty else { throw invalid(expected: "a string that is not empty") }
        return text
    }

    /// Reads a list of strings, or one string with commas between the items.
    package func texts() throws(UsageError) -> [String] {
        let lists = try items.map { item throws(UsageError) in
            guard let text = item.json.string else { throw invalid(expected: "a list of strings") }
            return text.splitBytes(at: ",").map(\.trimmed)
        }
        return lists.joined().filter { !$0.isEmpty }
    }

    package func path() throws(UsageError) -> String { Files.path(try text(), relativeTo: folder) }

    package func flag() throws(UsageError) -> Bool {
        switch (json.string ?? json.text).lowercased() {
        case "true", "1": return true
        case "false", "0": return false
        default: throw invalid(expected: "true or false")
        }
    }

    package func number(in range: ClosedRange<Double>) throws(UsageError) -> Double {
        guard let number = json.number ?? json.string.flatMap(Double.init), range.contains(number) else {
            throw invalid(
                expected: "a number from \(JSON.number(range.lowerBound)) to \(JSON.number(range.upperBound))")
        }
        return number
    }

    package func integer(in range: ClosedRange<Int>) throws(UsageError) -> Int {
        guard let integer = json.int ?? json.string.flatMap({ Int($0) }), range.contains(integer) else {
            throw invalid(expected: "a whole number from \(range.lowerBound) to \(range.upperBound)")
        }
        return integer
    }

    /// Returns the error that says what the setting must be instead.
    package func invalid(expected: String) -> UsageError { UsageError("\(name) must be \(expected).") }
}
