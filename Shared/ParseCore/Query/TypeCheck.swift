extension Where {
    /// Refuses the two constraints that Parse allows on one type of column only: a plain object, which can only be
    /// an element of an array, and `$relativeTime`. It also refuses behaviour in any class but the installations.
    package func checkTypes(in parseClass: ParseClass, schema: (ParseClass) throws -> Schema) throws {
        guard behaviours.isEmpty || parseClass == .installation else {
            throw ParseError.behaviourUnsupported(in: "a query on \(parseClass.name)")
        }
        try tree.checkTypes(in: try schema(parseClass))
        for case .local(let parseClass, let inner) in subqueries.map(\.source) {
            try inner.checkTypes(in: parseClass, schema: schema)
        }
    }
}

extension Filter {
    func checkTypes(in schema: Schema) throws(ParseError) {
        switch self {
        case .all(let filters), .any(let filters, _), .none(let filters, _):
            for filter in filters { try filter.checkTypes(in: schema) }
        case .did, .inSet:
            break
        case .field(let path, _, let source):
            guard path.nested.isEmpty, let constraint = source[path.root]?.object else { return }
            let type = schema.columns[path.root]?.type
            if type != .array, [.object(constraint), constraint["$eq"], constraint["$ne"]].contains(where: isPlain) {
                throw ParseError(
                    .invalidJSON, "\(path) is not an array, so it cannot be compared with an object. Use a dotted key.")
            }
            if let type, type != .date, constraint.contains(where: { $0.value["$relativeTime"] != nil }) {
                throw ParseError(.invalidJSON, "$relativeTime needs a Date field, but \(path) is of type \(type).")
            }
        }
    }

    private func isPlain(_ value: JSON?) -> Bool {
        guard let object = value?.object, let first = object.first else { return false }
        return object["__type"] == nil && first.key.utf8.first != UInt8(ascii: "$")
    }
}
