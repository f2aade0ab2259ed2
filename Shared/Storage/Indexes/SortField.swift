import ParseCore

/// One of the things by which the entries of an index, or the rows of a find, are sorted.
struct SortField: Sendable {
    /// What an index can do with the field.
    enum Kind: Sendable {
        /// A number, string, date or Boolean, whose keys sort as `Ordering` sorts the values.
        case scalar
        /// It has an entry for each element.
        case array
        case place
        /// Its keys only tell whether it equals a value.
        case pointer
        case other
        /// The key of the row, which ends every order.
        case rowKey
    }

    let name: String
    let kind: Kind
    let isDescending: Bool

    var keepsOrder: Bool { kind == .scalar || kind == .rowKey }

    /// The keys under which an index lists the row for this field. There is at least one.
    func keys(of object: ParseObject, rowKey: Int64) -> [IndexKey] {
        ascendingKeys(of: object, rowKey: rowKey).map { $0.inverted(if: isDescending) }
    }

    func hasSameValue(in left: ParseObject, and right: ParseObject) -> Bool {
        switch name {
        case "createdAt": left.createdAt == right.createdAt
        case "updatedAt": left.updatedAt == right.updatedAt
        default: left.fields[name] == right.fields[name]
        }
    }

    private func ascendingKeys(of object: ParseObject, rowKey: Int64) -> [IndexKey] {
        if kind == .rowKey { return [IndexKey(rowKey: rowKey)] }
        if name == "createdAt" { return [IndexKey(object.createdAt)] }
        if name == "updatedAt" { return [IndexKey(object.updatedAt)] }
        let value = object[name] ?? .null
        if kind == .place, let point = GeoPoint(value) { return [IndexKey(place: Cell(containing: point).firstCode)] }
        guard let elements = value.array else { return [IndexKey(value)] }
        return elements.isEmpty ? [IndexKey(tag: .null)] : Array(Set(elements.map { IndexKey($0) }))
    }
}

extension SortField {
    init(_ field: IndexDefinition.Field) {
        let kind: Kind =
            switch field.type {
            case .string, .number, .boolean, .date: .scalar
            case .array: .array
            case .geoPoint: .place
            case .pointer: .pointer
            default: .other
            }
        self.init(name: field.name, kind: kind, isDescending: field.isDescending)
    }

    static func rowKey(isDescending: Bool) -> SortField {
        SortField(name: "$key", kind: .rowKey, isDescending: isDescending)
    }

    /// What decides between rows that tie in `fields`. Indexes and finds both end with it, so their orders agree.
    ///
    /// App data goes by the time of creation, in the direction of the last field. So an index of one field also gives
    /// the rows with one value newest first. The push service's classes go by the order in which they were stored.
    static func tieBreakers(after fields: [SortField], in parseClass: ParseClass) -> [SortField] {
        let isDescending = fields.last?.isDescending ?? false
        guard parseClass.isAppData else {
            let isByColumn = fields.count == 1 && ["createdAt", "objectId"].contains(fields[0].name)
            return [.rowKey(isDescending: isByColumn && isDescending)]
        }
        let creation = SortField(name: "createdAt", kind: .scalar, isDescending: isDescending)
        return (fields.contains { $0.name == "createdAt" } ? [] : [creation]) + [.rowKey(isDescending: isDescending)]
    }
}
