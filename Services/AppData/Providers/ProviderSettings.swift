import HTTP
import ParseAPI
import ParseCore
import Runtime

/// The settings `auth` and `enableAnonymousUsers`.
struct ProviderSettings: Sendable {
    /// A provider that proves an identity with a signed token.
    struct TokenIssuer: Sendable {
        /// The key of `authData` that holds the token.
        let tokenField: String
        let keysURL: String
        /// The values that a token's `iss` may have.
        let names: [String]
        /// The app's ids at the provider, of which a token's `aud` must name one.
        let audiences: [String]
    }

    /// Facebook's Graph API, which says whose an access token is.
    struct Graph: Sendable {
        let url: String
        let appIds: [String]
        let appSecret: String?
    }

    let allowsGuests: Bool
    /// By provider.
    private(set) var issuers: [String: TokenIssuer] = [:]
    private(set) var graph: Graph?

    init(_ sources: SettingSources) throws(UsageError) {
        allowsGuests = try sources["enableAnonymousUsers"]?.flag() ?? true
        let auth = sources["auth"]
        try auth?.requireKeys(among: ["apple", "google", "facebook"])
        if let apple = auth?["apple"] {
            try apple.requireKeys(among: ["clientId", "url"])
            issuers["apple"] = TokenIssuer(
                tokenField: "token", keysURL: try Self.url(apple["url"]) ?? "https://appleid.apple.com/auth/keys",
                names: ["https://appleid.apple.com"], audiences: try Self.ids(apple.required("clientId")))
        }
        if let google = auth?["google"] {
            try google.requireKeys(among: ["clientId", "url"])
            issuers["google"] = TokenIssuer(
                tokenField: "id_token",
                keysURL: try Self.url(google["url"]) ?? "https://www.googleapis.com/oauth2/v3/certs",
                names: ["accounts.google.com", "https://accounts.google.com"],
                audiences: try Self.ids(google.required("clientId")))
        }
        if let facebook = auth?["facebook"] {
            try facebook.requireKeys(among: ["appIds", "appSecret", "url", "graphUrl"])
            let appIds = try Self.ids(facebook.required("appIds"))
            issuers["facebook"] = TokenIssuer(
                tokenField: "token",
                keysURL: try Self.url(facebook["url"]) ?? "https://www.facebook.com/.well-known/oauth/openid/jwks/",
                names: ["https://www.facebook.com"], audiences: appIds)
            graph = Graph(
                url: try Self.url(facebook["graphUrl"]) ?? "https://graph.facebook.com", appIds: appIds,
                appSecret: try facebook["appSecret"]?.text())
        }
    }

    private static func ids(_ setting: Setting) throws(UsageError) -> [String] {
        let ids = try setting.texts()
        guard !ids.isEmpty else { throw setting.invalid(expected: "at least one id") }
        return ids
    }

    /// Whoever could change these replies on their way could log in as anyone.
    private static func url(_ setting: Setting?) throws(UsageError) -> String? {
        guard let setting else { return nil }
        let url = try setting.text()
        guard url.isWebURL, url.lowercased().hasPrefix("https:") || WebAddress(url)?.isLoopback == true else {
            throw setting.invalid(expected: "an https URL, or an http URL on this machine")
        }
        return url
    }
}
