import ParseAPI
import ParseCore
import RegexMatching
import Storage
import TextMatching

/// A find that has been checked against the schemas and against what its caller may ask.
struct PreparedFind: Sendable {
    let query: Query
    /// The class that is searched. With `redirectClassNameForKey`, it is not the one that the path names.
    let parseClass: ParseClass
    let isRedirected: Bool
    /// The query's, with its relations resolved.
    let constraints: Where
    let triggers: ClassTriggers
    /// What the caller must be allowed to do with each row. A find of one objectId counts as a get.
    let action: Permissions.Action

    /// It can take long, so it is not for a transaction.
    static func parse(_ parameters: JSONObject, in namedClass: ParseClass, for request: ParseRequest) throws -> Query {
        try Query(
            parameters, in: namedClass, now: request.now, limits: request.limits, regexEngine: .pcre2,
            textEngine: .snowball)
    }

    /// - Parameters:
    ///   - query: What `parse` has made of the parameters.
    ///   - givenAction: Set for an include or a subquery, whose `where` does not decide it.
    ///   - original: The caller's own find, if `parameters` are those that `beforeFind` has put in its place. The
    ///     webhook may name hidden fields.
    init(
        _ query: Query, from parameters: JSONObject, in namedClass: ParseClass, for request: ParseRequest,
        tables: any ObjectTables, action givenAction: Permissions.Action? = nil, replacing original: PreparedFind? = nil
    ) throws {
        self.query = query
        guard namedClass.isAppData else {
            try query.constraints.checkTypes(in: namedClass, schema: tables.schemas.schema(of:))
            parseClass = namedClass
            isRedirected = false
            constraints = query.constraints
            triggers = .none
            action = .find
            return
        }
        let relationKey = parameters["redirectClassNameForKey"]?.string
        let caller = original == nil ? request.restrictedCaller : nil
        let resolver = WhereResolver(for: caller, schema: tables.schemas.schema(of:)) {
            try ClassTriggers(on: TriggerClass($0), in: tables).hasFindTriggers
        }
        parseClass = try resolver.searchedClass(named: namedClass, relationKey: relationKey)
        isRedirected = relationKey != nil
        action = givenAction ?? original?.action ?? (query.constraints.isOneObjectId ? .get : .find)
        // In PostgreSQL, the schema then shares a round trip with the triggers.
        try tables.schemas.prefetch(parseClass)
        triggers = try ClassTriggers(on: TriggerClass(parseClass), in: tables)
        if query.limit > 0 || !query.wantsCount {
            try request.requireOpenClass(for: action, in: try tables.schemas.schema(of: parseClass))
        }
        let sortFields = query.ordering.keys.map(\.path.root)
        constraints = try resolver.resolve(query.constraints, in: parseClass, alsoNaming: sortFields)
    }

    /// Whether its rows can be searched for without asking a webhook or running another query first.
    var canBeginAtOnce: Bool { !triggers.hasFindTriggers && !constraints.needsAnswers }

    /// How many matches it takes to answer it, those that are skipped included.
    var wantedRows: Int {
        let sum = query.skip.addingReportingOverflow(query.limit)
        return query.limit == 0 ? 0 : sum.overflow ? .max : sum.partialValue
    }

    /// Which rows the search may see; nil for a master.
    func policy(for request: ParseRequest) -> RowVisibility.Policy? {
        guard let policy = request.restrictedCaller.map(RowVisibility.policy(for:)) else { return nil }
        guard action == .get, constraints.subqueries.isEmpty else { return policy }
        return { action, schema in try policy(action == .find ? .get : action, schema) }
    }
}
