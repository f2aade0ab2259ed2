import ConfigModel
import ParseCore
import Storage

/// The config from a file. It has no times, so the history decides: a parameter that was last written or deleted in
/// Belfry stays as it is, and one that was last imported follows the file.
struct ConfigImport: Sendable {
    struct Outcome {
        /// Nil if nothing has changed.
        var version: Int?
        var changed: [String] = []
        /// The parameters that the file has otherwise, but that are Belfry's own.
        var kept: [String] = []
    }

    static let className = "_GlobalConfig"
    private static let author = "belfry import"

    private var values: JSONObject
    private var flags: JSONObject
    private var rules: JSONObject
    private let limits: Limits
    private let now: Timestamp

    init(_ row: JSONObject, limits: Limits, now: Timestamp) throws(ParseError) {
        guard let values = row["params"]?.object else { throw .badRow("A config needs params, an object.") }
        if let odd = values.first(where: { $0.key.utf8.contains(UInt8(ascii: ".")) || $0.value["__op"] != nil }) {
            throw .badRow("The parameter \(odd.key.excerpt) must be a plain one, without dots or an operator.")
        }
        self.values = values
        self.limits = limits
        self.now = now
        // Parse Server hides a parameter whose flag is anything but false, as after a write to a dotted name.
        flags = (row["masterKeyOnly"]?.object ?? [:]).mapValues { .bool($0 != false && !$0.isNull) }
        // Only in Belfry's own export does a parameter that `rules` does not list have none.
        let isWhole = row["className"] != nil && row["rules"] != nil
        rules = (isWhole ? values.mapValues { _ in [] } : [:]).merging(row["rules"]?.object ?? [:])
        try applied(to: ConfigDocument(), except: []).checkSize(replacing: ConfigDocument(), limits: limits)
    }

    /// All the configs of one import make one version.
    func merging(_ later: ConfigImport) -> ConfigImport {
        var merged = self
        merged.values = values.merging(later.values)
        merged.flags = flags.merging(later.flags)
        merged.rules = rules.merging(later.rules)
        return merged
    }

    func store(in store: ConfigVersionStore, message: String) throws -> Result<Outcome, ParseError> {
        let newest = try store.newestNumber()
        let old = try store.document(newest)
        let own = try Self.ownParameters(in: store)
        let new: ConfigDocument
        let whole: ConfigDocument
        do {
            new = try applied(to: old, except: own)
            whole = try applied(to: old, except: [])
            try new.checkSize(replacing: old, limits: limits)
        } catch {
            return .failure(error)
        }
        var outcome = Outcome(
            changed: old.differences(to: new).map(\.name), kept: new.differences(to: whole).map(\.name))
        guard !outcome.changed.isEmpty else { return .success(outcome) }
        outcome.version = newest + 1
        try store.append(
            number: newest + 1, body: .object(new.fullForm), changed: outcome.changed, author: Self.author,
            message: message)
        try store.updateExperiments(from: old, to: new, version: newest + 1)
        return .success(outcome)
    }

    private func applied(to old: ConfigDocument, except own: Set<JSON>) throws(ParseError) -> ConfigDocument {
        let sections = ["params": values, "masterKeyOnly": flags, "rules": rules] as KeyValuePairs
        let body = sections.map { ($0, JSON.object($1.filter { !own.contains(.string($0.key)) })) }
        return try ConfigChange(JSONObject(body), limits: limits, now: now).applied(to: old)
    }

    /// The names whose last change was not an import's.
    private static func ownParameters(in store: ConfigVersionStore) throws -> Set<JSON> {
        var isOwn: [JSON: Bool] = [:]
        var cursor = Int.max
        while case let versions = try store.list(before: cursor, limit: 200), let oldest = versions.last {
            for version in versions {
                isOwn.merge(version.changed.map { (.string($0), version.author != author) }) { later, _ in later }
            }
            cursor = oldest.number
        }
        return Set(isOwn.filter(\.value).keys)
    }
}
