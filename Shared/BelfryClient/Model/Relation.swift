/// A field that holds a set of objects, which can be large.
///
/// The value holds only the changes that the next save makes. ``Query/related(to:by:)`` finds the members.
public struct Relation<Target: Model>: Codable, Hashable, Sendable {
    private struct Step: Encodable, Hashable {
        enum CodingKeys: String, CodingKey {
            case name = "__op"
            case objects
        }

        let name: String
        let objects: [Pointer<Target>]
    }

    private enum CodingKeys: String, CodingKey {
        case name = "__op"
        case steps = "ops"
    }

    private var steps: [Step] = []

    /// Makes a relation with no changes.
    public init() {}

    /// Adds a member at the next save.
    public mutating func add(_ member: Pointer<Target>) { steps.append(Step(name: "AddRelation", objects: [member])) }

    /// Removes a member at the next save.
    public mutating func remove(_ member: Pointer<Target>) {
        steps.append(Step(name: "RemoveRelation", objects: [member]))
    }

    /// Makes a relation with no changes, since a read does not show the members.
    public init(from decoder: any Decoder) throws {}

    /// Writes the changes, or else Parse's form of a relation.
    public func encode(to encoder: any Encoder) throws {
        guard !steps.isEmpty else {
            return try ["__type": "Relation", "className": Target.className].encode(to: encoder)
        }
        var container = encoder.container(keyedBy: CodingKeys.self)
        try container.encode("Batch", forKey: .name)
        try container.encode(steps, forKey: .steps)
    }
}

extension KeyedDecodingContainer {
    /// Lets a relation be missing, as it is in every row until its class has the field.
    public func decode<Target>(_ type: Relation<Target>.Type, forKey key: Key) throws -> Relation<Target> { Relation() }
}
