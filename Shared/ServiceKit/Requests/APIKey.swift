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
