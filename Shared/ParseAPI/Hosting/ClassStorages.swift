import ParseCore
import RegexMatching
import Storage
import TextMatching

/// The two databases that hold classes when app data is on. A service uses them only to read the other's.
package struct ClassStorages: Sendable {
    package let builtIn: any ObjectStorage
    package let appData: AppDataStorage
    private let clock: WallClock
    private let limits: Limits

    /// Returns nil unless app data is on.
    package init?(_ stores: Stores, limits: Limits) {
        guard let appData = stores.appData else { return nil }
        builtIn = stores.push
        self.appData = appData
        clock = stores.clock
        self.limits = limits
    }

    package func storage(of parseClass: ParseClass) -> any ObjectStorage { parseClass.isAppData ? appData : builtIn }
}

/// A query in one of the databases can have subqueries in the other, as when a push goes to a user's followers.
extension ClassStorages: CheckableClasses {
    package func forEachRow(of query: ExternalQuery, key: String?, _ visit: (ParseObject, String) throws -> Void)
        async throws
    {
        let (parseClass, constraints) = try await resolve(query)
        let search = Search(storage(of: parseClass), externalClasses: self, limits: limits)
        try await search.forEachObject(of: parseClass, matching: try await search.filter(for: constraints)) {
            try visit($0.object, parseClass.name)
        }
    }

    package func check(_ query: ExternalQuery) async throws {
        for inner in try await resolve(query).constraints.externalQueries { try await check(inner) }
    }

    private func resolve(_ query: ExternalQuery) async throws -> (parseClass: ParseClass, constraints: Where) {
        let namedClass = try ParseClass(name: query.className)
        let constraints = try Where(
            .object(query.constraints), in: namedClass, now: clock.now, limits: limits, regexEngine: .pcre2,
            textEngine: .snowball)
        return try await storage(of: namedClass).readObjects { tables in
            // A misspelt class would match nothing, and so under $notInQuery everyone.
            guard try tables.schemas.schema(of: namedClass).isDeclared else {
                throw ParseError(.invalidQuery, "A subquery searches \(namedClass.name), which does not exist.")
            }
            let resolver = WhereResolver(for: nil, schema: tables.schemas.schema(of:))
            let parseClass = try resolver.searchedClass(named: namedClass, relationKey: query.relationKey)
            return (parseClass, try resolver.resolve(constraints, in: parseClass))
        }
    }
}
