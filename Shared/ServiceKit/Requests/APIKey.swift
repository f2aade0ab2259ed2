import ParseModel

/// A key that stands in for the master key in some parts of the API. Elsewhere its holder is a client.
package struct APIKey: Sendable {
    private static let scopes: [Area] = [.push, .installations, .config, .analytics]

    package let name: String
    let key: String
    private let areas: Set<Area>

    init(_ setting: Setting) throws(UsageError) {
        (name, key) = (try setting.required("name").text(), try setting.required("key").text())
        let listed = try setting.required("scopes")
        let areas = try listed.texts().map(Area.init)
        guard !areas.isEmpty, areas.allSatisfy({ $0.map(Self.scopes.contains) == true }) else {
            throw listed.fault("a list of one or more of \(Self.scopes.map(\.rawValue).joined(separator: ", "))")
        }
        self.areas = Set(areas.compactMap { $0 })
    }

    /// Exporting or erasing a person reaches into both installations and analytics.
    func covers(_ area: Area?) -> Bool {
        area == .privacy ? areas.isSuperset(of: [.installations, .analytics]) : area.map(areas.contains) ?? false
    }
}

extension ParseRequest {
    /// Subqueries go to the upstream with the master key, and their counts tell what they have found. So the holder of
    /// an API key must not aim one at what Parse Server keeps to itself: sessions, passwords and tokens.
    ///
    /// - Parameter constraints: A `where`, or its JSON text.
    package func checkReach(of constraints: JSON?) throws(ParseError) {
        guard let apiKey, let constraints,
            (constraints.string.flatMap { try? JSON(parsing: $0) } ?? constraints).asksForSecrets()
        else { return }
        throw ParseError(
            .forbidden, "The key \(apiKey.name.quoted) cannot search the upstream's own classes or fields.", status: 403
        )
    }
}

extension JSON {
    private static let openClasses = ["_User", "_Role"] + ParseClass.allCases.map(\.rawValue)

    fileprivate func asksForSecrets(isInSubquery: Bool = false) -> Bool {
        guard let object else { return array?.contains { $0.asksForSecrets(isInSubquery: isInSubquery) } ?? false }
        if let name = object["className"]?.string, name.utf8.first == UInt8(ascii: "_"),
            !Self.openClasses.contains(name)
        {
            return true
        }
        let fields =
            (isInSubquery ? object.keys : []) + [object["query"] == nil ? nil : object["key"]?.string].compactMap { $0 }
        if fields.contains(where: {
            ($0.utf8.first == UInt8(ascii: "_") && $0 != "__type") || $0.utf8.starts(with: "authData".utf8)
        }) {
            return true
        }
        // Such a `where` may be JSON text too.
        return object.contains { key, value in
            let inner = key == "where" ? value.string.flatMap { try? JSON(parsing: $0) } ?? value : value
            return inner.asksForSecrets(isInSubquery: isInSubquery || object["className"] != nil)
        }
    }
}
