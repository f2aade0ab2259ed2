/// An index that keeps the rows of a class in the order of some fields.
package struct IndexDefinition: Sendable {
    /// One of the fields, in the order in which they count.
    package struct Field: Sendable {
        package let name: String
        package let type: FieldType
        package let isDescending: Bool
    }

    /// Its name in the schema, or that of its field if it is automatic.
    package let name: String
    package let fields: [Field]
    /// An automatic index comes into being with its column, when no row has a value in that, so it needs no building.
    package let isAutomatic: Bool
    /// A sparse index leaves out the rows that have no value in its first field.
    package let isSparse: Bool
}

extension Schema {
    /// The kinds of index that MongoDB names where others have 1 or -1.
    private static let namedIndexKinds: [JSON] = ["2d", "2dsphere", "hashed", "text"]

    /// The automatic indexes, and then those that the schema lists.
    package var indexDefinitions: [IndexDefinition] { automaticIndexes + declaredIndexes }

    /// Refuses a direction that would silently be taken for another.
    static func checkDirections(_ keys: JSON, ofIndex name: String) throws(ParseError) {
        for (field, direction) in keys.object ?? [:] where !([1, -1] + namedIndexKinds).contains(direction) {
            throw ParseError(.invalidQuery, "In the index \(name.quoted), \(field) must be 1 or -1.")
        }
    }

    /// Installations have none: their pointers and channels are in an index of equal values, which pushes read.
    private var automaticIndexes: [IndexDefinition] {
        guard parseClass.isAppData else { return [] }
        let indexed = columns.filter { name, column in
            column.isPointer || column.type == .geoPoint || parseClass.lookupFields.contains(name)
        }
        return indexed.sorted { $0.key < $1.key }.map { name, column in
            // Rows that are older than a column have no entry for it, and no row is older than a built-in one.
            IndexDefinition(
                name: name, fields: [.init(name: name, type: column.type, isDescending: false)], isAutomatic: true,
                isSparse: !parseClass.lookupFields.contains(name))
        }
    }

    private var declaredIndexes: [IndexDefinition] {
        indexes.compactMap { name, keys in
            let fields = (keys.object ?? [:]).filter { $0.value != "text" }.compactMap { field, direction in
                columns[field].map { column in
                    let isDescending = direction == -1 && column.type != .geoPoint
                    return IndexDefinition.Field(name: field, type: column.type, isDescending: isDescending)
                }
            }
            // The table itself is indexed by these two.
            guard let first = fields.first, first.name != "objectId", fields.map(\.name) != ["createdAt"] else {
                return nil
            }
            return IndexDefinition(name: name, fields: fields, isAutomatic: false, isSparse: first.type == .geoPoint)
        }
    }
}
