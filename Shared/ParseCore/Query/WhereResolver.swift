/// Fits a `where` on app data to the schemas of its classes, and to what its caller may see.
package struct WhereResolver {
    /// Nil for a master.
    private let caller: Caller?
    private let schema: (ParseClass) throws -> Schema
    private let hasFindTriggers: (ParseClass) throws -> Bool

    /// - Parameter hasFindTriggers: A subquery on such a class becomes an external one.
    package init(
        for caller: Caller?, schema: @escaping (ParseClass) throws -> Schema,
        hasFindTriggers: @escaping (ParseClass) throws -> Bool = { _ in false }
    ) {
        self.caller = caller
        self.schema = schema
        self.hasFindTriggers = hasFindTriggers
    }

    /// The class that a query runs on.
    ///
    /// - Parameter relationKey: The query's `redirectClassNameForKey`. One that names no relation changes nothing.
    package func searchedClass(named parseClass: ParseClass, relationKey: String?) throws -> ParseClass {
        guard let relationKey, let target = try schema(parseClass).columns[relationKey]?.type.relationTarget else {
            return parseClass
        }
        let targetClass = try ParseClass(name: target)
        guard targetClass.isAppData else {
            throw ParseError(.invalidQuery, "A relation to \(target) cannot be searched. Use an array of pointers.")
        }
        return targetClass
    }

    /// Refuses hidden fields at any depth, and turns each condition on a relation into a subquery for its owners.
    ///
    /// - Parameter otherFields: Those that the query names outside its `where`, as in `order`.
    package func resolve(_ constraints: Where, in parseClass: ParseClass, alsoNaming otherFields: [String] = []) throws
        -> Where
    {
        guard constraints.behaviours.isEmpty else {
            throw ParseError.behaviourUnsupported(in: "a query on \(parseClass.name)")
        }
        // The route of sessions has replaced the one form that can be answered.
        guard parseClass != .session || !constraints.tree.columnNames.contains("sessionToken") else {
            throw ParseError(
                .invalidQuery, "Tokens are stored hashed, so sessionToken can stand only at the top of a find's where.")
        }
        let schema = try schema(parseClass)
        try caller.map { ClassAccess(to: schema, for: $0) }?.requireVisible(constraints.tree.columnNames + otherFields)
        try constraints.tree.checkTypes(in: schema)
        var subqueries = try constraints.subqueries.map { try resolve($0, within: parseClass) }
        let tree = try constraints.tree.mapLeaves { leaf in
            guard case .field(let path, let condition, let source) = leaf,
                schema.columns[path.root]?.type.relationTarget != nil
            else { return leaf }
            guard path.nested.isEmpty, source[path.root]?["$all"] == nil else { throw Self.misuse(of: path.root) }
            let relation = RelationField(path.root, of: parseClass)
            return .field(.objectId, try Self.onOwners(condition, of: relation, in: &subqueries), source: source)
        }
        return Where(tree: tree, subqueries: subqueries, behaviours: [])
    }

    private func resolve(_ subquery: Where.Subquery, within outerClass: ParseClass) throws -> Where.Subquery {
        var subquery = subquery
        switch subquery.source {
        case .local(let namedClass, let inner):
            let parseClass = try searchedClass(named: namedClass, relationKey: subquery.relationKey)
            let selected = subquery.key.map { [$0.root] } ?? []
            subquery.source = .local(parseClass, try resolve(inner, in: parseClass, alsoNaming: selected))
            if try hasFindTriggers(parseClass) {
                let constraints = subquery.writtenConstraints.object ?? [:]
                subquery.source = .external(ExternalQuery(className: parseClass.name, constraints: constraints))
            }
        case .external(let query) where caller != nil:
            throw ParseError(.forbidden, "Clients are not allowed to search \(query.className).")
        case .members(let relation, _):
            let ownerSchema = try schema(relation.ownerClass)
            try caller.map { ClassAccess(to: ownerSchema, for: $0) }?.requireVisible([relation.name])
            // A row of another class can have the objectId of a member.
            if ownerSchema.columns[relation.name]?.type.relationTarget != outerClass.name {
                subquery.source = .owners(of: relation, members: [])
            }
        case .external, .owners, .ownersBySubquery:
            break
        }
        return subquery
    }

    /// Returns the condition on `objectId` that stands for one on the relation's members.
    private static func onOwners(
        _ condition: Condition, of relation: RelationField, in subqueries: inout [Where.Subquery]
    ) throws(ParseError) -> Condition {
        switch condition {
        case .not(let inner):
            return .not(try onOwners(inner, of: relation, in: &subqueries))
        case .oneOf(let members):
            subqueries.append(Where.Subquery(source: .owners(of: relation, members: members.values), key: nil))
            return .inSubquery(subqueries.count - 1)
        case .inSubquery(let number):
            let source = Where.Subquery.Source.ownersBySubquery(of: relation, members: subqueries[number])
            subqueries[number] = Where.Subquery(source: source, key: nil)
            return condition
        default:
            throw misuse(of: relation.name)
        }
    }

    private static func misuse(of relation: String) -> ParseError {
        ParseError(.invalidQuery, "\(relation) is a relation. It takes only a pointer, $in, $ne, $nin and subqueries.")
    }
}
