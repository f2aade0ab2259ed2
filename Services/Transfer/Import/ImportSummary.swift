import ParseCore

/// What became of the rows in the files.
package struct ImportCounts: Equatable, Sendable {
    var read = 0
    /// Rows that gave way to a newer duplicate, whether they came from a file or were stored before.
    var merged = 0
    var rejected = 0
    var new = 0
    var updated = 0
    /// Belfry has the same version, or a later one.
    var unchanged = 0
    /// They have been deleted in Belfry since.
    var deleted = 0

    var headline: String { "\(read) \(read == 1 ? "row" : "rows") read, \(merged) merged, \(rejected) rejected" }

    /// A stored row that the server made during the import is taken off `new` if it is merged away.
    var results: String { "\(max(new, 0)) new, \(updated) updated, \(unchanged) unchanged" }

    mutating func add(_ other: ImportCounts) {
        for count in [\ImportCounts.read, \.merged, \.rejected, \.new, \.updated, \.unchanged, \.deleted] {
            self[keyPath: count] += other[keyPath: count]
        }
    }
}

package struct ImportSummary: CustomStringConvertible {
    private static let maxRejects = 100

    let isDryRun: Bool
    var counts = ImportCounts()
    /// The part of `counts` that is app data.
    var countsByCollection: [String: ImportCounts] = [:]
    /// A line on each thing that is stored, but cannot be used until another file has been imported.
    var waiting: [String] = []
    var changes = DeviceChanges()
    var schemaChanges: Int?
    var config: ConfigImport.Outcome?
    var rejectsFiles: [String] = []
    /// Nil if everything was imported.
    package internal(set) var firstError: String?
    var warnings = ImportWarnings()
    private(set) var firstRejects: [(line: Int, cause: String)] = []

    mutating func noteReject(line: Int, cause: String) {
        if firstRejects.count < Self.maxRejects { firstRejects.append((line, cause)) }
    }

    mutating func add(_ outcome: ImportBatchWriter.Outcome) {
        counts.add(outcome.effects.counts)
        changes.add(outcome.effects.changes)
        for (name, added) in outcome.countsByCollection { countsByCollection[name, default: ImportCounts()].add(added) }
        if let changes = outcome.schemaChanges { schemaChanges = (schemaChanges ?? 0) + changes }
    }

    private var noun: String { countsByCollection.isEmpty ? "device" : "row" }

    package var description: String {
        let collections = countsByCollection.sorted { $0.key < $1.key }.map { "  \($0.key): \($0.value.results)." }
        let lines: [String?] = [
            (["\(counts.headline): \(counts.results)."] + collections).joined(separator: "\n"),
            counts.deleted == 0
                ? nil : "Left out, as deleted in Belfry since: \(counts.deleted). --restore brings them back.",
            fieldList("Fields set on existing \(noun)s", \.set),
            fieldList("Fields removed from existing \(noun)s", \.removed),
            isDryRun && !changes.firstChanged.isEmpty ? examples : nil,
            schemaChanges.map { $0 == 0 ? "Schema: unchanged." : "Schema: \($0) changed." },
            config.map { config in
                config.version.map { "Config: \(config.changed.count) changed, as version \($0)." }
                    ?? "Config: unchanged."
            },
            waiting.isEmpty ? nil : waiting.map(\.withoutControlCharacters).joined(separator: "\n"),
            rejectsFiles.isEmpty ? nil : "Mend and import: \(rejectsFiles.joined(separator: ", "))",
            isDryRun ? "This was a dry run: nothing was written." : nil,
        ]
        return lines.compactMap { $0 }.joined(separator: "\n")
    }

    private func fieldList(_ title: String, _ count: KeyPath<DeviceChanges.FieldCounts, Int>) -> String? {
        let items = changes.fields.filter { $0.value[keyPath: count] > 0 }.map {
            "\($0.key) (\($0.value[keyPath: count]))"
        }
        return items.isEmpty ? nil : "\(title): \(items.sorted().joined(separator: ", "))."
    }

    private var examples: String {
        func shown(_ value: JSON?) -> String {
            guard let value else { return "nothing" }
            // As short as an excerpt, so that no whole token is shown.
            return value.string?.excerpt ?? (value.text.count > 32 ? value.text.prefix(32) + "…" : value.text)
        }
        let lines = changes.firstChanged.map { example in
            let fields = example.fields.map {
                "\($0) from \(shown(example.before?[$0])) to \(shown(example.after?[$0]))"
            }
            let change = example.after == nil ? "gives way to a newer duplicate" : fields.joined(separator: "; ")
            return "  line \(example.line), \(noun) \(shown(example.before?["objectId"])): \(change)"
                .withoutControlCharacters
        }
        return (["The first changes:"] + lines).joined(separator: "\n")
    }
}
