import Cryptography
import HTTP
import ParseAPI
import ParseCore

/// Confirms that an identity is the caller's, with the providers that the settings name.
struct IdentityProviders: Sendable {
    /// What an identity offers as its proof.
    private enum Proof {
        /// A guest's id is its secret.
        case ownId
        case signedToken(String, ProviderSettings.TokenIssuer, SigningKeys)
        case accessToken(String, ProviderSettings.Graph)
    }

    private let settings: ProviderSettings
    private let clock: WallClock
    private let client: ProviderClient
    private let keys: [String: SigningKeys]

    init(_ settings: ProviderSettings, server: ServerContext) {
        let client = ProviderClient(web: server.client)
        self.settings = settings
        self.client = client
        clock = server.clock
        keys = settings.issuers.mapValues { SigningKeys(url: $0.keysURL, client: client) }
    }

    /// Whether `confirm` has anything left to check. Throws if the identity cannot be used at all.
    func needsRemoteCheck(_ identity: Identity) throws(ParseError) -> Bool {
        if case .ownId = try proof(of: identity) { false } else { true }
    }

    func confirm(_ identity: Identity) async throws {
        switch try proof(of: identity) {
        case .ownId: break
        case .signedToken(let token, let issuer, let keys):
            try await check(token, of: identity, issuer: issuer, keys: keys)
        case .accessToken(let token, let graph): try await check(accessToken: token, of: identity, at: graph)
        }
    }

    private func proof(of identity: Identity) throws(ParseError) -> Proof {
        func text(_ field: String) -> String? { identity.data[field]?.string.flatMap { $0.isEmpty ? nil : $0 } }
        if identity.provider == Identity.guestProvider, settings.allowsGuests { return .ownId }
        guard let issuer = settings.issuers[identity.provider], let keys = keys[identity.provider] else {
            throw ParseError(.unusableAuthData, "Log-in with \(identity.provider.quoted) is not turned on.")
        }
        if let token = text(issuer.tokenField) { return .signedToken(token, issuer, keys) }
        if identity.provider == "facebook", let graph = settings.graph, let token = text("access_token") {
            return .accessToken(token, graph)
        }
        throw Self.refusal(of: identity, "it needs \(issuer.tokenField), a string")
    }

    private func check(_ text: String, of identity: Identity, issuer: ProviderSettings.TokenIssuer, keys: SigningKeys)
        async throws
    {
        guard let token = WebToken(parsing: text), let keyId = token.header["kid"]?.string,
            let key = try await keys.key(withId: keyId), token.isSigned(by: key)
        else { throw Self.refusal(of: identity, "the token is not signed with RS256 by one of the provider's keys") }
        let claims = token.claims
        guard let name = claims["iss"]?.string, issuer.names.contains(name) else {
            throw Self.refusal(of: identity, "the token is from another issuer")
        }
        let audiences = (claims["aud"]?.array ?? [claims["aud"] ?? .null]).compactMap(\.string)
        guard audiences.contains(where: issuer.audiences.contains) else {
            throw Self.refusal(of: identity, "the token is for another app")
        }
        guard let expiry = claims["exp"]?.number.flatMap(Timestamp.init(seconds:)), expiry > clock.now else {
            throw Self.refusal(of: identity, "the token has expired")
        }
        guard claims["sub"] == .string(identity.id) else {
            throw Self.refusal(of: identity, "the token is for another user")
        }
    }

    private func check(accessToken token: String, of identity: Identity, at graph: ProviderSettings.Graph) async throws
    {
        var query = "fields=id&access_token=\(token.percentEncoded())"
        if let secret = graph.appSecret {
            query += "&appsecret_proof=\(Digest.hmacSHA256(Array(token.utf8), key: Array(secret.utf8)).hex)"
        }
        guard try await client.get("\(graph.url)/me?\(query)")?["id"] == .string(identity.id) else {
            throw Self.refusal(of: identity, "the access token is not this user's")
        }
        guard let appId = try await client.get("\(graph.url)/app?\(query)")?["id"]?.string, graph.appIds.contains(appId)
        else { throw Self.refusal(of: identity, "the access token is for another app") }
    }

    private static func refusal(of identity: Identity, _ reason: String) -> ParseError {
        ParseError(.objectNotFound, "The authData for \(identity.provider) is not valid: \(reason).")
    }
}
