import Foundation
internal import ParseCore

/// A `Query` without its type.
struct Search: Sendable {
    /// Stands for no limit, and is far from where sums overflow.
    static let maxRows = 1 << 30

    let className: String
    var constraints: JSON
    var order: [String] = []
    var includes: [String] = []
    var selected: [String] = []
    var limit = maxRows
    var skip = 0

    static func parseClass(named name: String) throws -> ParseClass {
        guard let parseClass = try? ParseClass(name: name), parseClass.isAppData else {
            throw BelfryError(.invalidInput, "\(name.quoted) is not a name for a class of app data.", code: 103)
        }
        return parseClass
    }

    /// The fields that the server is asked for; nil for all. Waiting writes are merged in by the sort keys.
    var keys: [String]? {
        guard !selected.isEmpty else { return nil }
        let paths = selected + includes + order.map { $0.after("-") ?? $0 }
        return Set(paths.compactMap { $0.splitBytes(at: ".").first }).sorted()
    }

    /// Whether the constraints have a field or an operator with this name, at any depth.
    func mentions(_ name: String) -> Bool {
        func occurs(in json: JSON) -> Bool {
            json[name] != nil || (json.array ?? json.object?.map(\.value) ?? []).contains(where: occurs)
        }
        return occurs(in: constraints)
    }

    var parameters: JSONObject {
        var parameters: JSONObject = ["where": constraints, "limit": JSON(limit), "skip": JSON(skip)]
        for (name, list) in [("order", order), ("include", includes), ("keys", keys ?? [])] where !list.isEmpty {
            parameters[name] = .string(list.joined(separator: ","))
        }
        return parameters
    }

    /// The search as the server's evaluator reads it. It throws for `$text`.
    func parsed(now: Timestamp) throws -> ParseCore.Query {
        try ParseCore.Query(
            parameters, in: try Self.parseClass(named: className), now: now, limits: Limits(),
            regexEngine: FoundationRegexEngine())
    }
}

/// Runs `$regex` with `NSRegularExpression`, whose dialect is close to the server's.
private struct FoundationRegexEngine: RegexEngine {
    struct Compiled: CompiledRegex {
        let expression: NSRegularExpression

        func search(in text: String) -> RegexSearchResult {
            // The engine does not count its steps, so time bounds a pattern that backtracks without end.
            let deadline = ContinuousClock.now + .seconds(2)
            var result = RegexSearchResult.notFound
            let range = NSRange(location: 0, length: text.utf16.count)
            expression.enumerateMatches(in: text, options: .reportProgress, range: range) { match, _, stop in
                guard result == .notFound, match != nil || ContinuousClock.now > deadline else { return }
                result = match == nil ? .exceededStepLimit : .found
                stop.pointee = true
            }
            return result
        }
    }

    func compile(_ source: String, options: Set<RegexOption>, stepLimit: Int) throws(RegexSyntaxError)
        -> any CompiledRegex
    {
        // As on the server, only a line feed ends a line.
        var flags: NSRegularExpression.Options = .useUnixLineSeparators
        if options.contains(.ignoresCase) { flags.insert(.caseInsensitive) }
        if options.contains(.anchorsMatchLines) { flags.insert(.anchorsMatchLines) }
        if options.contains(.dotMatchesNewlines) { flags.insert(.dotMatchesLineSeparators) }
        if options.contains(.ignoresWhiteSpace) { flags.insert(.allowCommentsAndWhitespace) }
        guard let expression = try? NSRegularExpression(pattern: source.isEmpty ? "(?:)" : source, options: flags)
        else {
            throw RegexSyntaxError(reason: "Foundation cannot compile it")
        }
        return Compiled(expression: expression)
    }
}
