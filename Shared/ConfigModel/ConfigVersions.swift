import ParseCore
import Storage

extension ConfigVersionStore {
    /// Returns a stored version, and throws if there is none of that number.
    package func require(_ number: Int) throws -> (version: ConfigVersion, document: ConfigDocument) {
        guard let (version, body) = try find(number: number) else { throw ParseError.noVersion(String(number)) }
        return (version, ConfigDocument(fullForm: body))
    }

    /// Returns an earlier version as a rollback restores it. A rollback must not publish a secret, so a parameter stays
    /// secret if it is secret in `current`, or was when it was deleted. Nor must it revive an experiment that has ended.
    package func restored(_ number: Int, current: ConfigDocument) throws -> ConfigDocument {
        let earlier = try require(number).document
        var secrets = Set(current.entries.filter(\.parameter.isSecret).map { JSON.string($0.name) })
        var deleted = Set(earlier.entries.filter { current[$0.name] == nil }.map { JSON.string($0.name) })
        var cursor = Int.max
        // The last change to a parameter that is gone was its deletion.
        while !deleted.isEmpty, let version = try list(before: cursor, limit: 1).first, version.number > number {
            let names = version.changed.filter { deleted.remove(.string($0)) != nil }
            let before = names.isEmpty ? ConfigDocument() : try document(version.number - 1)
            secrets.formUnion(names.filter { before[$0]?.isSecret == true }.map(JSON.string))
            cursor = version.number
        }
        return earlier.hiding(secrets).keepingExperiments(of: current)
    }

    /// Version 0 is the empty config before the first write.
    package func document(_ number: Int) throws -> ConfigDocument {
        number == 0 ? ConfigDocument() : try require(number).document
    }
}

extension ParseError {
    package static func noVersion(_ number: String) -> ParseError {
        ParseError(.objectNotFound, "The config version \(number.quoted) does not exist.")
    }
}
