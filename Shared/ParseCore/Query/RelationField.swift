/// A field of the type Relation, with the class that has it.
package struct RelationField: Sendable {
    package let ownerClass: ParseClass
    package let name: String

    package init(_ name: String, of ownerClass: ParseClass) {
        self.ownerClass = ownerClass
        self.name = name
    }
}
