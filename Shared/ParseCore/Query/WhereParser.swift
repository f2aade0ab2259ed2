extension Where {
    /// - Parameters:
    ///   - json: An object, or the JSON text of one, as Android and PHP send it.
    ///   - parseClass: The class that is searched. Only app data has relations.
    ///   - now: The moment from which `$relativeTime` and the `days` of a `$did` count.
    ///   - regexEngine: Compiles each `$regex`.
    ///   - textEngine: Without one, `$text` is refused.
    package init(
        _ json: JSON, in parseClass: ParseClass = .installation, now: Timestamp, limits: Limits,
        regexEngine: any RegexEngine, textEngine: (any TextEngine)? = nil
    ) throws(ParseError) {
        var parser = WhereParser(
            ConditionParser(
                now: now, limits: limits, regexEngine: regexEngine, textEngine: textEngine,
                isAppData: parseClass.isAppData))
        self = try parser.constraints(.object(try Self.object(from: json, limits: limits)))
    }

    package static func object(from json: JSON, limits: Limits) throws(ParseError) -> JSONObject {
        var decoded = json
        do {
            if let text = json.string { decoded = try limits.json(from: Array(text.utf8), subject: "where") }
        } catch {
            throw error.code == .pastLimit ? error : ParseError(.invalidQuery, error.message)
        }
        guard let object = decoded.objectOrEmptyList else {
            throw ParseError(.invalidQuery, "where must be an object.")
        }
        return object
    }
}

/// Builds the tree of a `where`; `ConditionParser` reads the operators at its leaves.
private struct WhereParser {
    private let conditionParser: ConditionParser
    private var clauseCount = 0
    private var behaviourCount = 0
    private var textSearchCount = 0
    private var subqueries: [Where.Subquery] = []
    private var behaviours: [Behaviour] = []

    init(_ conditionParser: ConditionParser) { self.conditionParser = conditionParser }

    private var limits: Limits { conditionParser.limits }

    mutating func constraints(_ json: JSON) throws(ParseError) -> Where {
        let outerSubqueries = exchange(&subqueries, with: [])
        let outerBehaviours = exchange(&behaviours, with: [])
        defer {
            subqueries = outerSubqueries
            behaviours = outerBehaviours
        }
        return Where(tree: try conjunction(json), subqueries: subqueries, behaviours: behaviours)
    }

    private mutating func conjunction(_ json: JSON) throws(ParseError) -> Filter {
        guard let clauses = json.objectOrEmptyList else {
            throw ParseError(.invalidQuery, "A clause must be an object.")
        }
        if clauses.isEmpty { try countClauses(1) }
        return .all(try clauses.map { key, value throws(ParseError) in try clause(key, value) })
    }

    private mutating func clause(_ key: String, _ value: JSON) throws(ParseError) -> Filter {
        let source: JSON = [key: value]
        switch key {
        case "$and": return .all(try branches(key, value))
        case "$or": return .any(try branches(key, value), source: source)
        case "$nor": return .none(try branches(key, value), source: source)
        case "$did", "$didNot": return .all(try behaviourClauses(key, value))
        case "$relatedTo": return .field(.objectId, try membership(value), source: source)
        case _ where key.utf8.first == UInt8(ascii: "$"):
            throw ParseError(
                .invalidQuery, "Unknown operator \(key.quoted): use $or, $and, $nor, $did, $didNot or a field name.")
        default:
            let path = try FieldPath(key)
            guard path.root != "ACL" else { throw ParseError(.invalidQuery, "Cannot query on ACL.") }
            let conditions = try conditions(value).map { $0.alsoAsStored(in: key) }
            try countClauses(conditions.count)
            return .all(conditions.map { .field(path, $0, source: source) })
        }
    }

    private mutating func branches(_ key: String, _ value: JSON) throws(ParseError) -> [Filter] {
        guard let branches = value.array, !branches.isEmpty else {
            throw ParseError(.invalidQuery, "\(key) needs an array of one or more clauses.")
        }
        return try branches.map { branch throws(ParseError) in try conjunction(branch) }
    }

    private mutating func membership(_ operand: JSON) throws(ParseError) -> Condition {
        guard conditionParser.isAppData else {
            throw ParseError(.invalidQuery, "Installations have no relations. Use an array of pointers instead.")
        }
        guard let owner = operand["object"]?.pointer, let ownerClass = try? ParseClass(name: owner.className),
            let key = operand["key"]?.string, FieldPath.isFieldName(key), operand.object?.count == 2
        else { throw ParseError(.invalidQuery, "$relatedTo needs object, a pointer, and key, a field name.") }
        try countClauses(1)
        let relation = RelationField(key, of: ownerClass)
        subqueries.append(Where.Subquery(source: .members(of: relation, ownerId: owner.objectId), key: nil))
        return .inSubquery(subqueries.count - 1)
    }

    /// A clause for each condition, so that a failure names the one that was not met.
    private mutating func behaviourClauses(_ key: String, _ value: JSON) throws(ParseError) -> [Filter] {
        let conditions = value.array ?? [value]
        guard !conditions.isEmpty else { throw ParseError(.invalidQuery, "\(key) needs one condition or more.") }
        behaviourCount += conditions.count
        guard behaviourCount <= Behaviour.maxPerQuery else {
            throw ParseError(
                .pastLimit, "A where can have \(Behaviour.maxPerQuery) conditions under $did and $didNot at most.")
        }
        try countClauses(conditions.count)
        return try conditions.map { condition throws(ParseError) in
            behaviours.append(try Behaviour(condition, under: key, now: conditionParser.now, limits: limits))
            let source: JSON = [key: condition]
            let did = Filter.did(behaviours.count - 1, source: source)
            return key == "$did" ? did : .none([did], source: source)
        }
    }

    private mutating func conditions(_ value: JSON) throws(ParseError) -> [Condition] {
        guard let operators = value.object, operators.contains(where: { $0.key.utf8.first == UInt8(ascii: "$") }) else {
            return [try conditionParser.equality(value)]
        }
        if operators["$text"] != nil { try countTextSearch() }
        var conditions: [Condition] = []
        for (name, operand) in operators {
            switch name {
            case "$select": conditions.append(try selection(name, operand))
            case "$dontSelect": conditions.append(.not(try selection(name, operand)))
            case "$inQuery": conditions.append(try subquery(name, operand, key: nil))
            case "$notInQuery": conditions.append(.not(try subquery(name, operand, key: nil)))
            default: conditions += try conditionParser.conditions(name, operand, siblings: operators)
            }
        }
        return conditions
    }

    private mutating func selection(_ name: String, _ operand: JSON) throws(ParseError) -> Condition {
        guard let query = operand["query"], let key = operand["key"]?.string else {
            throw ParseError(.invalidQuery, "\(name) needs query and key.")
        }
        return try subquery(name, query, key: try FieldPath(key))
    }

    private mutating func subquery(_ name: String, _ query: JSON, key: FieldPath?) throws(ParseError) -> Condition {
        // The Apple SDK leaves out the `where` of a `$select` that has no constraints.
        guard let className = query["className"]?.string, let inner = query["where"] ?? (key == nil ? nil : [:]) else {
            throw ParseError(.invalidQuery, "\(name) needs a query with className and where.")
        }
        guard let parseClass = try? ParseClass(name: className) else {
            throw ParseError(.invalidQuery, "\(className.quoted) is not the name of a class.")
        }
        let relationKey = query["redirectClassNameForKey"]?.string
        let source: Where.Subquery.Source =
            if parseClass.isAppData == conditionParser.isAppData {
                .local(parseClass, try constraints(inner))
            } else {
                .external(try ExternalQuery(parseClass, constraints: inner, relationKey: relationKey, limits: limits))
            }
        subqueries.append(Where.Subquery(source: source, key: key, relationKey: relationKey, writtenConstraints: inner))
        return .inSubquery(subqueries.count - 1)
    }

    private mutating func countTextSearch() throws(ParseError) {
        textSearchCount += 1
        guard textSearchCount <= TextSearch.maxPerQuery else {
            throw ParseError(.pastLimit, "A where can have $text \(TextSearch.maxPerQuery) times at most.")
        }
    }

    private mutating func countClauses(_ count: Int) throws(ParseError) {
        clauseCount += count
        guard clauseCount <= limits.queryClauses else {
            throw .pastLimit("The number of clauses", limits.queryClauses, "queryClauses")
        }
    }
}
