import BelfryClient

/// The class on which the driver works. Commands refer to a row by its name.
package struct Item: Model {
    package var name: String
    package var note: String?
    package var count: Int?
    package var log: [String]?
    package var tags: [String]?
    package var parent: Pointer<Item>?
    package var friends = Relation<Item>()
    package var file: File?

    package init(name: String) { self.name = name }
}

/// An `Item` in a form that is the same on every device and on the server.
package struct Row: Codable, Equatable, Sendable {
    package var name: String
    package var note: String?
    package var count: Int?
    package var log: [String]?
    package var tags: [String]?
    /// The name of the pointer's target.
    package var parent: String?
    /// The names of the relation's members. Only `inspect` fills it in.
    package var friends: Set<String> = []
    /// The file's content. Only `inspect` fills it in.
    package var file: String?

    package init(name: String) { self.name = name }

    package init(_ item: Item) {
        name = item.name
        note = item.note
        count = item.count
        log = item.log
        tags = item.tags
        parent = item.parent?.record?.name
    }
}
