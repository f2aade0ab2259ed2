import ParseCore
import Platform
import RegexMatching
import Runtime

/// The classes that the setting `liveQuery.classNames` opens to subscriptions.
struct LiveClasses: Sendable {
    private let patterns: [any CompiledRegex]
    /// Every write of a row asks.
    private let answers = BoundedCache<ParseClass, Bool>(capacity: 2000)

    init(_ liveQuery: Setting) throws(UsageError) {
        let names = try liveQuery.required("classNames")
        guard names.json.array != nil else { throw names.invalid(expected: "a list of class names") }
        patterns = try names.items.map { item throws(UsageError) in
            let source = "^(?:\(try item.text()))$"
            do {
                return try PCRE2Engine.pcre2.compile(source, options: [], stepLimit: Limits().regexSteps)
            } catch {
                throw item.invalid(expected: "a class name, or a regular expression for whole names")
            }
        }
    }

    func contains(_ parseClass: ParseClass) -> Bool {
        answers.value(for: parseClass) {
            parseClass.isAppData && patterns.contains { $0.search(in: parseClass.name) == .found }
        }
    }
}
