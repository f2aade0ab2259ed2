import ParseModel
import Storage

/// What every write of the config has: its author and message, and the version that it expects to follow.
struct Commit: Sendable {
    private static let longestNote = 4096

    private let author: String?
    private let message: String?
    private let expectedVersion: Int?
    private let limits: Limits

    init(_ body: JSONObject, defaultMessage: String? = nil, limits: Limits) throws(ParseError) {
        (author, message) = (try Self.note("author", in: body), try Self.note("message", in: body) ?? defaultMessage)
        (expectedVersion, self.limits) = (try body.versionNumber("ifVersion"), limits)
    }

    /// Appends what `make` turns the newest version into, and returns the version that is then the newest.
    ///
    /// - Parameter evenIfSame: Otherwise a write that changes nothing makes no version.
    func run(in store: ConfigVersionStore, evenIfSame: Bool = false, make: (Document) throws -> Document) throws -> (
        number: Int, document: Document
    ) {
        let newest = try store.newestNumber()
        if let expectedVersion, expectedVersion != newest {
            throw ParseError(
                .versionConflict, "The config is at version \(newest), not \(expectedVersion). Read it again.")
        }
        let old = try store.document(newest)
        let new = try make(old)
        let changed = old.differences(to: new).map(\.name)
        guard evenIfSame || !changed.isEmpty else { return (newest, old) }
        try checkSize(of: new, replacing: old)
        try store.append(
            number: newest + 1, body: .object(new.fullForm), changed: changed, author: author, message: message)
        return (newest + 1, new)
    }

    /// A config that is past a limit which has been lowered can still be made smaller.
    private func checkSize(of new: Document, replacing old: Document) throws(ParseError) {
        func size(_ document: Document) -> Int {
            document.entries.flatMap { [.string($0.name), $0.parameter.value] + $0.parameter.rules }.reduce(0) {
                $0 + $1.bytes.count
            }
        }
        guard new.entries.count <= max(limits.configParameters, old.entries.count) else {
            throw .pastLimit("The number of parameters", limits.configParameters, "configParameters")
        }
        guard size(new) <= max(limits.configBytes, size(old)) else {
            throw .pastLimit("The config's size in bytes", limits.configBytes, "configBytes")
        }
    }

    private static func note(_ key: String, in body: JSONObject) throws(ParseError) -> String? {
        guard let value = body[key]?.nonNull else { return nil }
        guard let text = value.string else { throw ParseError(.invalidJSON, "\(key) must be a string.") }
        guard text.utf8.count <= longestNote else {
            throw ParseError(.pastLimit, "\(key) is past the limit of \(longestNote) bytes.")
        }
        return text
    }
}

extension JSONObject {
    /// For a write's body, whose faults are code 107 where those of a query are 102.
    func versionNumber(_ key: String) throws(ParseError) -> Int? {
        do {
            return try wholeNumber(key)
        } catch {
            throw ParseError(.invalidJSON, error.message)
        }
    }
}
