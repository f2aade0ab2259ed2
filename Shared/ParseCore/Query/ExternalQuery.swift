/// A subquery on a class in another database than the outer query's: the upstream's, or another service's. One on a
/// class with find triggers is run in the same way. Its `where` is passed on as it was written.
package struct ExternalQuery: Sendable {
    package let className: String
    package let constraints: JSONObject
    /// Set by an SDK for a query on a relation, whose rows are of another class than `className`.
    package var relationKey: String?

    package init(className: String, constraints: JSONObject) {
        self.className = className
        self.constraints = constraints
    }

    /// The refusal where there is no upstream to ask.
    package var unanswerable: ParseError {
        ParseError(
            .invalidQuery,
            "A subquery cannot search \(className.quoted), which Belfry does not hold. "
                + "Set appData or upstream, look those rows up first and pass them with $in, or use a channel.")
    }
}

extension ExternalQuery {
    init(_ parseClass: ParseClass, constraints: JSON, relationKey: String?, limits: Limits) throws(ParseError) {
        self.init(className: parseClass.name, constraints: try Where.object(from: constraints, limits: limits))
        self.relationKey = relationKey
        guard !JSON.object(self.constraints).mentionsBehaviour else {
            throw .behaviourUnsupported(in: "a subquery on \(className.quoted)")
        }
    }

    /// Whether it has a subquery of its own on one of the push service's classes.
    package var searchesBuiltInClass: Bool { Self.searchesBuiltInClass(.object(constraints)) }

    private static func searchesBuiltInClass(_ json: JSON) -> Bool {
        if json["where"] != nil, json["className"]?.string.flatMap(ParseClass.builtIn(named:)) != nil { return true }
        return (json.array ?? json.object?.map(\.value) ?? []).contains(where: searchesBuiltInClass)
    }
}

/// Answers the subqueries that a search cannot run by itself.
package protocol ExternalClasses: Sendable {
    /// Visits every row of the query, each with its class and at least the field `key`.
    func forEachRow(of query: ExternalQuery, key: String?, _ visit: (ParseObject, _ className: String) throws -> Void)
        async throws
}

/// External classes that can also tell beforehand whether a query will run, as a scheduled push needs to know.
package protocol CheckableClasses: ExternalClasses {
    /// Throws if the query would be refused.
    func check(_ query: ExternalQuery) async throws
}
