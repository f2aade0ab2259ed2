internal import ParseCore

/// What to look for in one class. The same query can run on the server, on the cache or on the pins.
///
/// Building one never throws. The call that runs it reports any mistake.
public struct Query<Fields: Model>: Sendable {
    private var constraints: [Constraint] = []
    private var sortKeys: [Result<String, BelfryError>] = []
    private var includes: [Result<String, BelfryError>] = []
    private var selected: [Result<String, BelfryError>] = []
    private var limit = 100
    private var skip = 0

    /// Matches every object, up to the limit of 100.
    public init() {}

    /// Adds a constraint, such as `{ $0.views > 10 }`. All of them must hold.
    public func filter(_ constraint: (FieldsOf<Fields>) -> Constraint) -> Query {
        changing { $0.constraints.append(constraint(FieldsOf())) }
    }

    /// Keeps the members of one object's relation.
    public func related<Owner>(to owner: Pointer<Owner>, by relation: (FieldsOf<Owner>) -> Field<Relation<Fields>>)
        -> Query
    {
        filter { _ in
            Constraint {
                ["$relatedTo": ["object": owner.ref.json, "key": .string(try relation(FieldsOf()).fieldPath.get())]]
            }
        }
    }

    /// Sorts by a field, such as `\.createdAt`. A further call breaks the ties.
    public func order<Value>(by field: (FieldsOf<Fields>) -> Field<Value>, descending: Bool = false) -> Query {
        changing { $0.sortKeys.append(field(FieldsOf()).fieldPath.map { descending ? "-" + $0 : $0 }) }
    }

    /// Fills in ``Pointer/record`` for a pointer, such as `\.album`, or for an array of them.
    public func include<Value>(_ field: (FieldsOf<Fields>) -> Field<Value>) -> Query {
        changing { $0.includes.append(field(FieldsOf()).fieldPath) }
    }

    /// Fills in ``Pointer/record`` for a pointer, and for the pointers in a field of its target.
    ///
    /// For a longer path, include it by name: `{ $0["album.owner.team", as: Pointer<Team>.self] }`.
    public func include<Target, Value>(
        _ pointer: (FieldsOf<Fields>) -> Field<Pointer<Target>>, _ field: (FieldsOf<Target>) -> Field<Value>
    ) -> Query {
        include { fields -> Field<Value> in pointer(fields).appending(field(FieldsOf()).fieldPath) }
    }

    /// Asks the server only for this field, and for those of further calls. The model's other fields must be optional.
    ///
    /// They are filled in if the device has a copy of the object.
    public func select<Value>(_ field: (FieldsOf<Fields>) -> Field<Value>) -> Query {
        changing { $0.selected.append(field(FieldsOf()).fieldPath) }
    }

    /// Returns at most so many objects.
    public func limit(_ count: Int) -> Query { changing { $0.limit = count } }

    /// Leaves out the first so many objects.
    public func skip(_ count: Int) -> Query { changing { $0.skip = count } }

    private func changing(_ change: (inout Query) -> Void) -> Query {
        var query = self
        change(&query)
        return query
    }

    func whereJSON() throws -> JSON {
        let clauses = try constraints.map { try $0.json.get() }
        return clauses.count > 1 ? ["$and": .array(clauses)] : clauses.first ?? [:]
    }

    func subquery() throws -> JSON { ["className": .string(Fields.className), "where": try whereJSON()] }

    func search() throws -> Search {
        guard limit >= 0, skip >= 0 else { throw BelfryError(.invalidInput, "limit and skip cannot be negative.") }
        _ = try Search.parseClass(named: Fields.className)
        return Search(
            className: Fields.className, constraints: try whereJSON(), order: try sortKeys.map { try $0.get() },
            includes: try includes.map { try $0.get() }, selected: try selected.map { try $0.get() },
            limit: min(limit, Search.maxRows), skip: min(skip, Search.maxRows))
    }
}

/// Where a query's results come from. Writes that wait in the queue show in all of them.
public enum Source: Hashable, Sendable {
    /// The server. Nothing is cached.
    case network
    /// The cached result, or else the error `notCached`.
    case cache(maxAge: Duration? = nil)
    /// The cached result, or else the server's, which is then cached.
    case cacheElseNetwork(maxAge: Duration? = nil)
    /// The server's result, which is then cached, or the cached one if the server is unavailable.
    case networkElseCache(maxAge: Duration? = nil)
    /// The objects that a label holds. Without a label, all pinned objects and all that have waiting writes.
    case pins(label: String? = nil, ignoringACLs: Bool = false)
}
