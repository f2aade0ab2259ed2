import Cryptography
import ParseCore

/// The keys with which one provider signs its tokens, as it publishes them in a JSON Web Key Set.
actor SigningKeys {
    /// After this they are fetched again, so that a key which the provider has withdrawn stops working.
    private static let freshLifetime = Duration.seconds(3600)
    /// They are used for this long while the provider cannot be reached.
    private static let staleLifetime = Duration.seconds(86_400)
    /// An unknown key id may be a new key. But anyone can send one, so it cannot cause a fetch more often than this.
    private static let minFetchInterval = Duration.seconds(2)

    private let url: String
    private let client: ProviderClient
    private var keys: [String: RSAPublicKey] = [:]
    private var fetchedAt: ContinuousClock.Instant?
    /// The latest fetch, which all callers share.
    private var fetch: (task: Task<Void, any Error>, startedAt: ContinuousClock.Instant)?
    private var isFetching = false

    init(url: String, client: ProviderClient) {
        self.url = url
        self.client = client
    }

    /// Returns nil if the provider has no such key, and throws if that cannot be known.
    func key(withId id: String) async throws -> RSAPublicKey? {
        if let key = knownKey(id, newerThan: Self.freshLifetime) { return key }
        if !isFetching, fetch.map({ $0.startedAt + Self.minFetchInterval <= .now }) ?? true {
            isFetching = true
            fetch = (Task { try await refresh() }, .now)
        }
        do {
            try await fetch?.task.value
            return keys[id]
        } catch {
            guard let key = knownKey(id, newerThan: Self.staleLifetime) else { throw error }
            return key
        }
    }

    private func knownKey(_ id: String, newerThan age: Duration) -> RSAPublicKey? {
        fetchedAt.flatMap { $0 + age > .now ? keys[id] : nil }
    }

    private func refresh() async throws {
        defer { isFetching = false }
        guard let published = try await client.get(url)?["keys"]?.array else {
            throw ProviderClient.failure("the URL of its keys gives no key set")
        }
        keys = [:]
        for key in published {
            if let id = key["kid"]?.string { keys[id] = RSAPublicKey(webKey: key) }
        }
        fetchedAt = .now
    }
}
