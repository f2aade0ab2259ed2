/// What a write does to the members of a relation.
package struct RelationChange: Equatable, Sendable {
    /// The class of the members; nil if the write names none.
    package private(set) var targetClass: String?
    /// The objectIds to add. None of them is among `removed`.
    package private(set) var added: Set<String> = []
    package private(set) var removed: Set<String> = []

    /// Returns nil for a value that is not meant for a relation.
    init?(_ json: JSON) throws(ParseError) {
        switch json["__op"] {
        case "AddRelation", "RemoveRelation":
            try add(step: json)
        case "Batch":
            guard let steps = json["ops"]?.array else {
                throw ParseError(.invalidJSON, "The operator Batch needs ops, an array.")
            }
            for step in steps { try add(step: step) }
        case nil where json.typeName == "Relation":
            // This is how a read shows the field, and some SDKs and webhooks send it back.
            guard let name = json["className"]?.string, ParseClass.isValidName(name) else {
                throw ParseError(.wrongType, "A Relation needs className.")
            }
            targetClass = name
        default:
            return nil
        }
    }

    private mutating func add(step: JSON) throws(ParseError) {
        let isAddition = step["__op"] == "AddRelation"
        guard isAddition || step["__op"] == "RemoveRelation" else {
            throw ParseError(.unsupportedOperator, "A Batch can hold only AddRelation and RemoveRelation.")
        }
        guard let objects = step["objects"]?.array else {
            throw ParseError(.invalidJSON, "AddRelation and RemoveRelation need objects, an array of pointers.")
        }
        for object in objects {
            guard let member = object.pointer, ParseClass.isValidName(member.className),
                member.objectId.utf8.count <= Limits.objectIdBytes
            else { throw ParseError(.wrongType, "The members of a relation must be pointers.") }
            guard targetClass == nil || targetClass == member.className else {
                throw ParseError(.wrongType, "The members of a relation must all be of one class.")
            }
            targetClass = member.className
            if isAddition {
                added.insert(member.objectId)
                removed.remove(member.objectId)
            } else {
                removed.insert(member.objectId)
                added.remove(member.objectId)
            }
        }
    }
}
