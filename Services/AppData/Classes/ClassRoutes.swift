import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// `/classes`, `/purge` and `/aggregate`, for the classes that have no rules of their own.
struct ClassRoutes {
    let storage: AppDataStorage
    let limits: Limits

    var routes: [Route] {
        [
            Route("POST", "classes/:class", .anyone, in: storage, mutation: save).takingFields,
            Route("PUT", "classes/:class/:id", .anyone, in: storage, mutation: save).takingFields,
            Route("DELETE", "classes/:class/:id", .anyone, in: storage) { try writer(for: $0).deletion(for: $0) },
            Route("GET", "classes/:class/:id", .anyone) { try await reader(for: $0).get($0) }
                .taking(parameters: .ofGet + ["includeAll"])
                .ignoringSession,  // The reader looks the session up, in the transaction that reads the row.
            Route("GET", "classes/:class", .anyone) { try await reader(for: $0).find($0) }.taking(parameters: .ofFind),
            Route("GET", "aggregate/:class", .master, respond: aggregate)
                .taking(parameters: AggregateReader.parameters(hasAppData: true)),
            Route("DELETE", "purge/:class", .master, respond: purge),
        ]
        .map { route in
            var route = route
            route.countsCapturedClass = route.countedClass == RequestCounter.unknownClass
            return route
        }
    }

    private func save(_ request: ParseRequest) throws -> any Mutation {
        let parseClass = try request.appDataClass(ifInvalid: .invalidJSON)
        // Each of these has routes of its own, and must never be saved without its rules.
        guard !ParseClass.system.contains(parseClass) else { throw request.impossibleMethod(on: parseClass) }
        return try writer(for: request).save(try PlainSaveRules(to: parseClass, request), for: request)
    }

    private func aggregate(_ request: ParseRequest) async throws -> Response {
        try await AggregateReader(parseClass: try request.appDataClass(), storage: storage, limits: limits).aggregate(
            request)
    }

    private func purge(_ request: ParseRequest) async throws -> Response {
        try await storage.deleteAllRows(of: try request.appDataClass())
        return Response([:])
    }

    private func reader(for request: ParseRequest) throws -> ClassReader {
        ClassReader(parseClass: try request.appDataClass(), storage: storage, limits: limits)
    }

    private func writer(for request: ParseRequest) throws -> ClassWriter {
        let parseClass = try request.appDataClass()
        return ClassWriter(parseClass: parseClass, storage: storage, triggerClass: TriggerClass(parseClass))
    }
}

extension ParseRequest {
    /// The class that the route's first capture names.
    ///
    /// A request for one of the push service's classes comes here only if that service has no route for it.
    func appDataClass(ifInvalid code: ParseError.Code = .invalidClass) throws(ParseError) -> ParseClass {
        let name = captures.first ?? ""
        guard let parseClass = try? ParseClass(name: name) else {
            throw ParseError(
                code, "Invalid class name: \(name.quoted). Use letters, digits and _, starting with a letter.")
        }
        guard parseClass.isAppData else { throw impossibleMethod(on: parseClass) }
        return parseClass
    }

    fileprivate func impossibleMethod(on parseClass: ParseClass) -> ParseError {
        ParseError(.forbidden, "\(method) is not possible on this path of \(parseClass.name).")
    }
}
