import ParseAPI

/// The scopes that the services grant to API keys. `docs/settings.md` lists the routes that each one opens.
extension Scope {
    package static let push = Scope("push")
    package static let installations = Scope("installations")
    package static let config = Scope("config")

    static let all: [Scope] = [.push, .installations, .config, .analytics, .metrics, .data]
}
