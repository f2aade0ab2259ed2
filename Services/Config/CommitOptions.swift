import ConfigModel
import ParseAPI
import ParseCore
import Storage

/// What every write of the config has: its author and message, and the version that it expects to follow.
struct CommitOptions: Sendable {
    static let keys: [AcceptedKey] = ["author", "message", "ifVersion"]
    private static let maxNoteBytes = 4096

    let author: String?
    let message: String?
    /// Whether to make a version even if nothing changes, as a rollback does.
    var appendsEvenIfSame = false
    /// It is false only for a guard's rollback, which nothing may refuse.
    var asksBeforeSave = true
    /// If set, a `beforeSave` that gives no answer is a reason to try later (code 100), and not a refusal.
    var canWaitForBeforeSave = false
    /// Why the experiments end that the new version lacks. Without it, the change of their parameters tells.
    var endReason: ConfigExperiment.EndReason?
    private var expectedVersion: Int?
    private let limits: Limits

    init(author: String?, message: String?, limits: Limits) {
        self.author = author
        self.message = message
        self.limits = limits
    }

    init(_ request: ParseRequest, defaultMessage: String? = nil, limits: Limits) throws(ParseError) {
        try self.init(request.body, keyName: request.apiKey?.name, defaultMessage: defaultMessage, limits: limits)
    }

    /// - Parameter keyName: That of the caller's API key, which is then the author.
    init(_ body: JSONObject, keyName: String? = nil, defaultMessage: String? = nil, limits: Limits) throws(ParseError) {
        let givenAuthor = try Self.note("author", in: body)
        if let keyName, let givenAuthor, givenAuthor != keyName {
            throw ParseError(.invalidJSON, "With this key the author is \(keyName.quoted). Leave author out.")
        }
        let message = try Self.note("message", in: body) ?? defaultMessage
        self.init(author: keyName ?? givenAuthor, message: message, limits: limits)
        expectedVersion = try body.versionNumber("ifVersion")
    }

    /// - Parameter make: Takes the newest config, and returns the changed one.
    func proposal(in store: ConfigVersionStore, make: (ConfigDocument, ConfigVersionStore) throws -> ConfigDocument)
        throws
        -> ProposedVersion
    {
        let newest = try store.newestNumber()
        if let expectedVersion, expectedVersion != newest {
            throw ParseError(
                .conflict, "The config is at version \(newest), not \(expectedVersion). Read it again.")
        }
        let old = try store.document(newest)
        let new = try make(old, store)
        let changed = old.differences(to: new).map(\.name)
        guard appendsEvenIfSame || !changed.isEmpty else {
            return ProposedVersion(number: newest, old: old, new: old, changed: [], isNew: false)
        }
        try new.checkSize(replacing: old, limits: limits)
        return ProposedVersion(number: newest + 1, old: old, new: new, changed: changed, isNew: true)
    }

    func append(_ proposal: ProposedVersion, to store: ConfigVersionStore) throws {
        try store.append(
            number: proposal.number, body: .object(proposal.new.fullForm), changed: proposal.changed, author: author,
            message: message)
        try store.updateExperiments(from: proposal.old, to: proposal.new, version: proposal.number, reason: endReason)
    }

    private static func note(_ key: String, in body: JSONObject) throws(ParseError) -> String? {
        guard let value = body[key]?.nonNull else { return nil }
        guard let text = value.string else { throw ParseError(.invalidJSON, "\(key) must be a string.") }
        guard text.utf8.count <= maxNoteBytes else {
            throw ParseError(.pastLimit, "\(key) is past the limit of \(maxNoteBytes) bytes.")
        }
        return text
    }
}

extension JSONObject {
    /// Reads a version number from a write's body. An error there has code 107, and not a query's 102.
    func versionNumber(_ key: String) throws(ParseError) -> Int? {
        do {
            return try wholeNumber(key)
        } catch {
            throw ParseError(.invalidJSON, error.message)
        }
    }
}
