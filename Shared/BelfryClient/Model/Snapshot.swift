import Foundation
internal import ParseCore

/// Names one object, by the server's id or by a local one.
struct ObjectRef: Hashable, Sendable {
    let className: String
    let id: String

    var isLocal: Bool { LocalID.isLocal(id) }
    var json: JSON { JSON(pointerTo: id, in: className) }
}

/// The id of an object or a file that the server has not named yet.
enum LocalID {
    static let prefix = "local_"

    static func make() -> String { prefix + UUID().uuidString }

    static func isLocal(_ id: String) -> Bool { id.after(prefix).flatMap(UUID.init(uuidString:)) != nil }
}

/// An object as a read has shown it, from which a `Record` is decoded.
struct Snapshot: Sendable {
    let className: String
    let row: ParseObject
    /// The id with which it was made on this device, if it was.
    let localID: String?
    /// The user as whom it was read, or the empty string.
    let reader: String
    var included: [ObjectRef: Snapshot] = [:]
}

/// A `Record` that is on its way to the store, without its type.
struct Draft: Sendable {
    let ref: ObjectRef
    /// The row that it was read from; nil for a new record.
    let row: ParseObject?
    /// All of its fields.
    let fields: JSONObject
    /// The fields that were set or unset since it was read.
    let changes: JSONObject
    let operations: [FieldOperation]
    let attachments: Attachments
    let reader: String
    /// When the app last changed it, by the system's clock.
    let changedAt: Timestamp?

    /// A screen can outlive a log-out. What it holds must not get into the next user's store.
    func checkReader(is owner: String) throws {
        guard isVisible(to: owner) else {
            throw BelfryError(
                .notLoggedIn, "\(ref.className) \(ref.id) was read by a user who has logged out. Fetch it again.")
        }
    }

    /// The records that its pointers carry. A pointer to one that another user has read counts as a bare pointer.
    func carried(for owner: String) -> [Draft] { attachments.drafts.filter { $0.isVisible(to: owner) } }

    private func isVisible(to owner: String) -> Bool { reader.isEmpty || reader == owner }
}

/// The records and the new files that a value's pointers and files carry.
struct Attachments: Sendable {
    var drafts: [Draft] = []
    var files: [File] = []
}

/// An atomic operator on one field. The store remembers its id, so saving the same record twice applies it once.
struct FieldOperation: Sendable {
    let id = UUID().uuidString
    let field: String
    let json: JSON
}

extension JSON {
    static let unset: JSON = ["__op": "Delete"]

    var objectRef: ObjectRef? { pointer.map { ObjectRef(className: $0.className, id: $0.objectId) } }

    var fileName: String? { typeName == "File" ? self["name"]?.string : nil }

    /// The pointers and files at any depth.
    var references: [JSON] {
        if pointer != nil || fileName != nil { return [self] }
        return (array ?? object?.map(\.value) ?? []).flatMap(\.references)
    }

    /// The id of a pointer's target or of a file, if it is a local one.
    var localID: String? { (pointer?.objectId ?? fileName).flatMap { LocalID.isLocal($0) ? $0 : nil } }

    var localIDs: [String] { references.compactMap(\.localID) }

    /// Applies `transform` to an array's elements or an object's values.
    func mapChildren(_ transform: (JSON) throws -> JSON) rethrows -> JSON {
        if let array { return .array(try array.map(transform)) }
        if let object { return .object(try object.mapValues(transform)) }
        return self
    }
}

extension ParseObject {
    static let metadataKeys: Set = ["objectId", "createdAt", "updatedAt", "className", "__type"]
    /// The stored copy's note of the known members of each relation. No field's name can start with `_`.
    static let membersKey = "_members"
    /// The stored copy's note of the ACL with which the server has shown the row to this user.
    static let servedACLKey = "_servedACL"
    private static let selectedKey = "_selected"
    private static let createdKey = "_created"

    /// Reads the wire form. Credentials are left out, so that they never reach the store.
    init?(wire json: JSON) {
        guard let object = json.object, let id = object["objectId"]?.string,
            let createdAt = object["createdAt"]?.string.flatMap(Timestamp.init(iso:))
        else { return nil }
        let updatedAt = object["updatedAt"]?.string.flatMap(Timestamp.init(iso:)) ?? createdAt
        let fields = object.filter {
            !Self.metadataKeys.contains($0.key) && !["sessionToken", "authData"].contains($0.key)
        }
        self.init(objectId: id, createdAt: createdAt, updatedAt: updatedAt, fields: fields)
    }

    /// The fields without the store's notes.
    var visibleFields: JSONObject { fields.filter { !$0.key.hasPrefix("_") } }

    var members: JSONObject {
        get { fields[Self.membersKey]?.object ?? [:] }
        set { fields[Self.membersKey] = newValue.isEmpty ? nil : .object(newValue) }
    }

    /// The only fields that the server has been asked for; nil if the row is whole.
    var selectedKeys: Set<String>? {
        get { fields[Self.selectedKey]?.array.map { Set($0.compactMap(\.string)) } }
        set { fields[Self.selectedKey] = newValue.map { .array($0.sorted().map(JSON.string)) } }
    }

    /// The store's revision at which the server answered this device's create; nil if the object was made elsewhere.
    var createdRevision: Int64? {
        get { fields[Self.createdKey]?.int.map { Int64($0) } }
        set { fields[Self.createdKey] = newValue.map { JSON($0) } }
    }

    /// The row as a query tests it. A relation is the array of its members, on which constraints act in the same way.
    var searchable: ParseObject {
        var row = self
        row.fields = fields.merging(members)
        return row
    }
}
