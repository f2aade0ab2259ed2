/// A reference to one object.
///
/// Pointers are equal if their ids are. To compare one that was made before its target reached the server with one
/// that was read afterwards, use ``refers(to:)``.
public struct Pointer<Target: Model>: Codable, Hashable, Sendable {
    /// A model can point to its own type, which a struct cannot hold directly.
    private final class Box: Sendable {
        let record: Record<Target>

        init(_ record: Record<Target>) { self.record = record }
    }

    private enum CodingKeys: String, CodingKey {
        case type = "__type"
        case className, objectId
    }

    /// The target's `objectId`, or its local id if it had none yet. The client accepts either.
    public let id: String
    private let box: Box?

    /// Points to the object with this `objectId` or local id.
    public init(id: String) {
        self.id = id
        box = nil
    }

    init(_ record: Record<Target>) {
        id = record.ref.id
        box = Box(record)
    }

    /// The target, if the query included it or the pointer was made from it.
    public var record: Record<Target>? { box?.record }

    /// Whether it points to that record, by either of its ids.
    public func refers(to record: Record<Target>) -> Bool {
        id == record.id || id == record.objectId || self.record?.id == record.id
    }

    var ref: ObjectRef { ObjectRef(className: Target.className, id: id) }

    /// Reads Parse's form of a pointer.
    public init(from decoder: any Decoder) throws {
        let container = try decoder.container(keyedBy: CodingKeys.self)
        guard try container.decode(String.self, forKey: .className) == Target.className else {
            throw decoder.mismatch("a pointer to \(Target.className)")
        }
        id = try container.decode(String.self, forKey: .objectId)
        box = try decoder.included[ObjectRef(className: Target.className, id: id)].map { Box(try Record($0)) }
    }

    /// Writes Parse's form of a pointer.
    public func encode(to encoder: any Encoder) throws {
        var container = encoder.container(keyedBy: CodingKeys.self)
        try container.encode("Pointer", forKey: .type)
        try container.encode(Target.className, forKey: .className)
        try container.encode(id, forKey: .objectId)
        guard let attachments = encoder.attachments, let draft = try record?.draft() else { return }
        attachments.withLock { $0.drafts.append(draft) }
    }

    /// Whether both have the same id.
    public static func == (left: Pointer, right: Pointer) -> Bool { left.id == right.id }

    /// Hashes the id.
    public func hash(into hasher: inout Hasher) { hasher.combine(id) }
}
