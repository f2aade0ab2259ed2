import ParseCore
import Storage

/// Who a user is at a provider such as Apple, with the proof of it.
struct Identity: Equatable, Sendable {
    static let guestProvider = "anonymous"

    let provider: String
    let id: String
    /// All that the client has sent for the provider. The SDKs restore their own state from it.
    let data: JSON

    var key: UserKey { .identity(provider: provider, id: id) }

    /// Whether the user has it already, with the same proof. SDKs send that back with later saves, long after it has
    /// expired.
    func isStored(in user: ParseObject?) -> Bool { user?.fields["authData"]?[provider] == data }
}

/// The `authData` of a write: the identities to link, and the providers to unlink.
struct AuthData: Sendable {
    private static let maxProviders = 20
    private static let maxBytesPerProvider = 16 << 10

    private(set) var linked: [Identity] = []
    private var unlinkedProviders: [String] = []

    init(_ json: JSON?) throws(ParseError) {
        guard let entries = (json?.nonNull ?? [:]).objectOrEmptyList, entries.count <= Self.maxProviders else {
            throw ParseError(
                .unusableAuthData, "authData must be an object with at most \(Self.maxProviders) providers.")
        }
        for (provider, data) in entries {
            guard !data.isNull else {
                unlinkedProviders.append(provider)
                continue
            }
            guard let id = data["id"]?.string, !id.isEmpty else {
                throw ParseError(.unusableAuthData, "The authData for \(provider.quoted) needs id, a string.")
            }
            guard data.bytes.count <= Self.maxBytesPerProvider else {
                throw ParseError(
                    .unusableAuthData,
                    "The authData for \(provider.quoted) is past the limit of \(Self.maxBytesPerProvider) bytes.")
            }
            linked.append(Identity(provider: provider, id: id, data: data))
        }
    }

    /// Other providers stay as they are. An `authData` that is left empty is removed.
    func apply(to user: inout ParseObject) throws(ParseError) {
        guard !linked.isEmpty || !unlinkedProviders.isEmpty else { return }
        var stored = user.fields["authData"]?.object ?? [:]
        for provider in unlinkedProviders { stored[provider] = nil }
        for identity in linked { stored[identity.provider] = try identity.data.normalized() }
        user.fields["authData"] = stored.isEmpty ? nil : .object(stored)
    }
}
