import ParseCore
import RegexMatching

/// A value that some callers get in place of a parameter's plain one.
package struct ConfigRule: Sendable {
    /// Why a rule does not apply to a subject.
    package enum Mismatch: Equatable {
        case noInstallation
        /// The clause that the installation fails.
        case excluded(by: JSON)
        case outsidePercent
    }

    private enum Matcher: Sendable {
        case fixed(Filter)
        /// `$relativeTime` counts from each request, so this kind is parsed each time.
        case relative(JSON, Limits)
    }

    package let value: JSON
    package let percent: Double?
    /// The rule's `where`, as parsed when the rule was read.
    package let constraints: Where
    /// It is nil if the rule has no `where`.
    private let matcher: Matcher?

    /// - Parameter now: The time against which a `$relativeTime` is validated. Each evaluation is given its own time.
    package init(_ json: JSON, limits: Limits, now: Timestamp) throws(ParseError) {
        guard let object = json.object, let value = object["value"] else {
            throw ParseError(.invalidJSON, "A rule must be an object with a value.")
        }
        // A misspelt `where` would otherwise give the value to everyone.
        if let unknown = object.keys.first(where: { !["where", "percent", "value"].contains($0) }) {
            throw ParseError(.invalidJSON, "A rule takes where, percent and value, but not \(unknown.quoted).")
        }
        guard value["__op"] == nil else { throw ParseError(.invalidJSON, "A rule's value cannot be an operator.") }
        self.value = try value.checkedAsSent()
        percent = try object["percent"]?.nonNull.map { percent throws(ParseError) in
            guard let number = percent.number, (0...100).contains(number) else {
                throw ParseError(.invalidJSON, "percent must be a number from 0 to 100.")
            }
            return number
        }
        let source = object["where"]?.nonNull ?? [:]
        constraints = try Where(source, now: now, limits: limits, regexEngine: .pcre2)
        matcher = try Self.matcher(constraints, source: source, limits: limits)
    }

    package var needsInstallation: Bool { matcher != nil }

    /// Whether its `where` asks about nothing but these fields.
    package func readsOnly(_ fields: [String]) -> Bool { constraints.filter(answers: []).readsOnly(fields) }

    /// Whether the subject is within its `percent`.
    package func percentIncludes(_ subject: RuleSubject, parameter: String) -> Bool {
        percent.map { subject.percentile(for: parameter) < $0 } ?? true
    }

    /// Returns why the rule does not apply to the subject, or nil if it does.
    package func mismatch(for subject: RuleSubject, parameter: String, now: Timestamp) -> Mismatch? {
        whereMismatch(for: subject, now: now)
            ?? (percentIncludes(subject, parameter: parameter) ? nil : .outsidePercent)
    }

    /// The same, by its `where` alone.
    package func whereMismatch(for subject: RuleSubject, now: Timestamp) -> Mismatch? {
        guard let matcher else { return nil }
        guard let installation = subject.installation else { return .noInstallation }
        return Self.failedClause(of: matcher, on: installation, now: now).map(Mismatch.excluded)
    }

    private static func matcher(_ parsed: Where, source constraints: JSON, limits: Limits) throws(ParseError)
        -> Matcher?
    {
        guard parsed.subqueries.isEmpty else { throw ParseError(.invalidQuery, "A rule's where takes no subqueries.") }
        guard parsed.behaviours.isEmpty else { throw .behaviourUnsupported(in: "a config rule") }
        let filter = parsed.filter(answers: [])
        guard !filter.conjuncts.isEmpty else { return nil }
        return constraints.text.containsBytes(of: "$relativeTime") ? .relative(constraints, limits) : .fixed(filter)
    }

    /// Returns the clause that the installation fails. A `$regex` that exceeds its limit counts as failed and not as an
    /// error, so that a device cannot break config reads through its own fields.
    private static func failedClause(of matcher: Matcher, on installation: ParseObject, now: Timestamp) -> JSON? {
        do {
            switch matcher {
            case .fixed(let filter): return try filter.failure(on: installation)
            case .relative(let constraints, let limits):
                return try Where(constraints, now: now, limits: limits, regexEngine: .pcre2).filter(answers: [])
                    .failure(on: installation)
            }
        } catch {
            return error.json
        }
    }
}

extension Filter {
    fileprivate func readsOnly(_ fields: [String]) -> Bool {
        switch self {
        case .all(let filters), .any(let filters, _), .none(let filters, _): filters.allSatisfy { $0.readsOnly(fields) }
        case .field(let path, _, _): fields.contains(path.root)
        case .did, .inSet: false
        }
    }
}
