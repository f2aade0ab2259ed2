import Foundation
internal import ParseCore

/// Writes that go out in order. One that cannot be sent holds up only its own lane.
enum Lane: String, CaseIterable, Sendable {
    /// Objects and files of the user who is logged in.
    case user
    /// Objects and files that were saved while nobody was.
    case device
    case installation
    case events

    static func objects(of owner: String) -> Lane { owner.isEmpty ? .device : .user }
}

/// One row of the queue.
struct QueuedWrite: Sendable {
    /// How long the server remembers an idempotency key.
    static let keyLifetime = Duration.seconds(30 * 86_400)

    let key: Int64
    let owner: String
    let lane: Lane
    let kind: PendingWrite.Kind
    /// The object, or the file's local id, or the event's name.
    let target: ObjectRef
    /// JSON text. Its local ids are resolved at the first try, and from then on it never changes.
    let body: String
    let fields: JSONObject
    let queuedAt: Timestamp
    let idempotencyKey: String
    /// Set from just before it is first sent until the server has refused it: while it may have been applied.
    let firstTry: Timestamp?
    /// Why it was set aside; nil while it is waiting.
    let failure: BelfryError?
    let lastError: BelfryError?

    init(_ row: SQLRow) throws {
        key = try row.integer("key")
        owner = try row.text("owner")
        lane = try row.required(Lane(rawValue: try row.text("lane")), "lane")
        kind = try row.required(PendingWrite.Kind(rawValue: try row.text("kind")), "kind")
        target = ObjectRef(className: try row.text("class"), id: try row.text("id"))
        body = try row.text("body")
        fields = try row.required(try row.json("body").object, "body")
        queuedAt = Timestamp(milliseconds: try row.integer("queued_at"))
        idempotencyKey = try row.text("idempotency_key")
        firstTry = row.optionalInteger("first_try").map(Timestamp.init(milliseconds:))
        failure = try row.error("failure")
        lastError = try row.error("last_error")
    }

    var isOnObject: Bool { [.create, .update, .delete].contains(kind) }

    /// The local ids for which it needs the server's.
    var dependencies: [String] {
        JSON.object(fields).localIDs + ([.update, .delete].contains(kind) && target.isLocal ? [target.id] : [])
    }

    /// The object as it is after this write.
    func applied(to row: ParseObject?, resolving resolve: (JSON) throws -> JSON) throws -> ParseObject? {
        guard kind != .delete else { return nil }
        var row =
            kind == .create
            ? ParseObject(objectId: target.id, createdAt: queuedAt, updatedAt: queuedAt, fields: [:]) : row
        try row?.apply(try resolve(.object(fields)).object ?? [:], className: target.className)
        return row
    }
}

/// A write that has not reached the server: it is waiting, or it has been set aside.
public struct PendingWrite: Identifiable, Hashable, Sendable {
    /// What a write does.
    public enum Kind: String, Sendable {
        /// Saves a new object.
        case create
        /// Changes an object.
        case update
        /// Deletes an object.
        case delete
        /// Uploads a file.
        case upload
        /// Saves the installation.
        case installation
        /// Reports an event.
        case event
    }

    /// Its place in the queue.
    public let id: Int64
    /// What it does.
    public let kind: Kind
    /// The object's class, if it is about an object.
    public let className: String?
    /// The object's ``Record/id``, the file's ``File/name``, the installation's id, or the event's name.
    public let subject: String
    /// What it sends, as JSON text.
    public let body: String
    /// When the app made it.
    public let queuedAt: Date
    /// Why it was set aside; nil while it is waiting.
    public let failure: BelfryError?
    /// Why its last try has failed, if it is still waiting.
    public let lastError: BelfryError?

    init(_ write: QueuedWrite, localID: String?) {
        id = write.key
        kind = write.kind
        className = write.isOnObject ? write.target.className : nil
        subject = localID ?? write.target.id
        body = write.body
        queuedAt = Date(write.queuedAt)
        failure = write.failure
        lastError = write.lastError
    }
}
