internal import ParseCore

/// An access control list: who may read an object, and who may change or delete it.
public struct ACL: Hashable, Sendable {
    /// Someone who can be given rights.
    public enum Grantee: Hashable, Sendable {
        /// Anyone, with or without a session.
        case everyone
        /// The user with this `objectId`.
        case user(String)
        /// The users who have the role with this name.
        case role(String)

        fileprivate var key: String {
            switch self {
            case .everyone: "*"
            case .user(let id): id
            case .role(let name): "role:" + name
            }
        }
    }

    /// Those who may read.
    public var readers: Set<Grantee>
    /// Those who may change or delete. That does not let them read.
    public var writers: Set<Grantee>

    /// Makes a list with just these rights.
    public init(readers: Set<Grantee>, writers: Set<Grantee>) {
        self.readers = readers
        self.writers = writers
    }

    /// Lets one user read and write, and with `publicRead` lets everyone read.
    public init(owner: Pointer<some UserModel>, publicRead: Bool = false) {
        self.init(readers: publicRead ? [.user(owner.id), .everyone] : [.user(owner.id)], writers: [.user(owner.id)])
    }

    init?(json: JSON) {
        guard let entries = json.object else { return nil }
        self.init(readers: [], writers: [])
        for (key, rights) in entries {
            let grantee: Grantee = key == "*" ? .everyone : key.after("role:").map(Grantee.role) ?? .user(key)
            if rights["read"] == true { readers.insert(grantee) }
            if rights["write"] == true { writers.insert(grantee) }
        }
    }

    var json: JSON {
        var entries = JSONObject()
        for grantee in readers.union(writers).sorted(by: { $0.key < $1.key }) {
            var rights = JSONObject()
            if readers.contains(grantee) { rights["read"] = true }
            if writers.contains(grantee) { rights["write"] = true }
            entries[grantee.key] = .object(rights)
        }
        return .object(entries)
    }
}
