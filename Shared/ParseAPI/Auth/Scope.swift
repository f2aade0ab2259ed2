/// A part of the API that can be granted to an API key. The services' scopes are listed in `ServiceCatalog`.
package struct Scope: Hashable, Sendable {
    /// It opens `GET /metrics`, and no route of the Parse API.
    package static let metrics = Scope("metrics")
    /// Besides its own routes, it lets a `where` ask what devices have done.
    package static let analytics = Scope("analytics")
    /// Besides its own routes, it lets a `where` on installations search app data.
    package static let data = Scope("data")

    /// The name by which the setting `apiKeys` grants it.
    package let name: String

    package init(_ name: String) { self.name = name }
}
