import HTTP
import Objects
import ParseAPI
import ParseCore
import Runtime
import ServiceCatalog
import Storage

/// `/schemas`, and the refusals for classes that Belfry does not store. Only the schema of installations can change.
struct SchemaRoutes {
    let storage: PushStorage
    let limits: Limits

    var routes: [Route] {
        [
            Route("GET", "schemas", .master) { _ in
                Response(["results": [.object(try await schema(of: .installation).json)]])
            },
            Route("POST", "schemas/:class", .master) { try refuseNewClass($0.pathParameter) }.takingAnything,
            Route("POST", "schemas", .master) { try refuseNewClass($0.body["className"]?.string ?? "") }.takingAnything,
        ] + routes(ofClass: ":class")
            + ["GET", "POST", "PUT", "DELETE"].flatMap { method in
                ["classes/:class", "classes/:class/:id"].map {
                    Route(method, $0, .anyone, respond: refuseClassRoute).takingAnything
                }
            }
    }

    /// The data service has routes for any class, which these take precedence over by naming theirs.
    var routesBesideAppData: [Route] {
        ParseClass.builtIn.flatMap { routes(ofClass: $0.name).scoped(to: $0 == .installation ? .installations : .push) }
    }

    /// Finishes a change that a crash or a stop cut short.
    var worker: Service.Worker {
        {
            await repeatUntilCancelled("Applying a schema change") {
                try await storage.finishSchemaChange()
                try await Task.sleep(for: .seconds(60))
            }
        }
    }

    private func routes(ofClass segment: String) -> [Route] {
        [
            Route("GET", "schemas/\(segment)", .master) {
                Response(.object(try await schema(of: try storedClass(named: $0.path.last ?? "")).json))
            },
            Route("PUT", "schemas/\(segment)", .master, respond: change).taking(body: .ofSchema),
            // Parse-Swift sends the whole schema that it drops.
            Route("DELETE", "schemas/\(segment)", .master, respond: drop).taking(body: .ofSchema),
        ]
    }

    private func schema(of parseClass: ParseClass) async throws -> Schema {
        try await storage.read { try $0.schemas.schema(of: parseClass) }
    }

    private func change(_ request: ParseRequest) async throws -> Response {
        try requireChangeable(request.path.last ?? "")
        try request.checkColumnDefinitions()
        let schema = try await storage.write { tables in
            var schema = try tables.schemas.schema(of: .installation)
            try schema.change(by: request.body, limits: limits)
            try tables.schemas.save(schema)
            return schema
        }
        try await storage.finishSchemaChange()
        return Response(.object(schema.json))
    }

    /// The class cannot cease to exist, so dropping it puts it back as it was at first.
    private func drop(_ request: ParseRequest) async throws -> Response {
        try requireChangeable(request.path.last ?? "")
        return try await storage.write { tables in
            guard try tables.installations.highestKey() == 0 else {
                throw ParseError(.invalidSchemaChange, "The class _Installation has rows, so it cannot be dropped.")
            }
            try tables.schemas.save(Schema(.installation))
            return Response([:])
        }
    }

    private func refuseNewClass(_ name: String) throws -> Response {
        throw ParseError(.invalidClass, "The class \(try storedClass(named: name).name) already exists.")
    }

    /// Answers what no earlier route has matched: another class, or a method that one of Belfry's does not allow.
    private func refuseClassRoute(_ request: ParseRequest) throws -> Response {
        let parseClass = try storedClass(named: request.captures.first ?? "")
        throw ParseError(.forbidden, "\(request.method) is not possible on this path of \(parseClass.name).")
    }

    private func requireChangeable(_ name: String) throws {
        guard try storedClass(named: name) == .installation else {
            throw ParseError(.invalidSchemaChange, "The schema of \(name) is fixed.")
        }
    }

    private func storedClass(named name: String) throws(ParseError) -> ParseClass {
        guard let parseClass = ParseClass.builtIn(named: name) else {
            let names = ParseClass.builtIn.map(\.name).joined(separator: ", ")
            throw ParseError(.invalidClass, "The class \(name.quoted) does not exist. Belfry holds only \(names).")
        }
        return parseClass
    }
}
