import HTTP
import Objects
import ParseAPI
import ParseCore
import Runtime
import ServiceCatalog
import Storage

/// `/schemas`, for app data. The list has the installations' schema too, as Parse Server's does.
struct SchemaRoutes {
    /// `_Product` is listed only once an app uses it.
    private static let alwaysListed: [ParseClass] = [.user, .role, .session]

    let storage: AppDataStorage
    let registry: ReadOnlyPushStorage
    let limits: Limits

    var routes: [Route] {
        [
            Route("GET", "schemas", .master, respond: list),
            Route("GET", "schemas/:class", .master, respond: read),
            Route("POST", "schemas", .master, respond: declare).taking(body: .ofSchema),
            Route("POST", "schemas/:class", .master, respond: declare).taking(body: .ofSchema),
            Route("PUT", "schemas/:class", .master, respond: change).taking(body: .ofSchema),
            // Parse-Swift sends the whole schema that it drops.
            Route("DELETE", "schemas/:class", .master, respond: drop).taking(body: .ofSchema),
        ]
    }

    /// Finishes the changes that a crash or a stop cut short.
    var worker: Service.Worker {
        {
            await repeatUntilCancelled("Applying a schema change") {
                for parseClass in try await storage.read({ try $0.schemas.storedClasses() }) {
                    try await storage.finishSchemaChange(of: parseClass)
                }
                try await Task.sleep(for: .seconds(60))
            }
        }
    }

    private func list(_ request: ParseRequest) async throws -> Response {
        var schemas = try await storage.read { tables in
            try Set(tables.schemas.storedClasses() + Self.alwaysListed).map(tables.schemas.schema(of:))
        }
        if request.apiKey?.covers([.installations]) ?? true {
            schemas.append(try await registry.read { try $0.schemas.schema(of: .installation) })
        }
        schemas.sort { $0.parseClass.name < $1.parseClass.name }
        return Response(["results": .array(schemas.map { .object($0.json) })])
    }

    private func read(_ request: ParseRequest) async throws -> Response {
        let parseClass = try request.appDataClass()
        return Response(.object(try await storage.read { try Self.declaredSchema(of: parseClass, in: $0) }.json))
    }

    private func declare(_ request: ParseRequest) async throws -> Response {
        guard let name = request.captures.first ?? request.body["className"]?.string else {
            throw ParseError(.missingField, "POST /schemas needs a className.")
        }
        let parseClass = try ParseClass(name: name)
        let exists = ParseError(.invalidClass, "The class \(name) already exists.")
        guard parseClass.isAppData else { throw exists }
        try request.checkColumnDefinitions()
        let schema = try await storage.write { tables in
            let version = try tables.schemas.currentVersion(of: parseClass)
            guard !version.isStored else { throw exists }
            var schema = version.schema
            try save(&schema, changedBy: request.body, in: tables)
            return schema
        }
        try await storage.finishSchemaChange(of: parseClass)
        return Response(.object(schema.json))
    }

    private func change(_ request: ParseRequest) async throws -> Response {
        let parseClass = try request.appDataClass()
        try request.checkColumnDefinitions()
        let schema = try await storage.write { tables in
            let original = try Self.declaredSchema(of: parseClass, in: tables)
            var schema = original
            try save(&schema, changedBy: request.body, in: tables)
            try Self.dropRelations(of: original, in: tables) { schema.columns[$0] == nil }
            return schema
        }
        try await storage.finishSchemaChange(of: parseClass)
        return Response(.object(schema.json))
    }

    private func save(_ schema: inout Schema, changedBy body: JSONObject, in tables: AppDataTables) throws {
        try schema.change(by: body, limits: limits)
        try tables.schemas.save(schema)
        guard body["classLevelPermissions"]?.nonNull != nil else { return }
        try tables.importMarks(schema.parseClass).noteChosenPermissions()
    }

    /// A system class cannot cease to exist, so dropping it puts it back as it was at first.
    private func drop(_ request: ParseRequest) async throws -> Response {
        let parseClass = try request.appDataClass()
        try await storage.write { tables in
            try tables.schemas.lockForChange(parseClass)
            guard try tables.objects(parseClass).highestKey() == 0 else {
                throw ParseError(
                    .invalidSchemaChange,
                    "The class \(parseClass.name) has rows, so it cannot be dropped. Purge it first.")
            }
            try Self.dropRelations(of: try tables.schemas.schema(of: parseClass), in: tables) { _ in true }
            try tables.schemas.delete(parseClass)
            try tables.importMarks(parseClass).noteDrop()
        }
        return Response([:])
    }

    private static func declaredSchema(of parseClass: ParseClass, in tables: AppDataTables) throws -> Schema {
        let schema = try tables.schemas.schema(of: parseClass)
        guard schema.isDeclared else { throw ParseError(.invalidClass, "The class \(parseClass.name) does not exist.") }
        return schema
    }

    private static func dropRelations(of schema: Schema, in tables: AppDataTables, where isDropped: (String) -> Bool)
        throws
    {
        for (name, column) in schema.columns where column.type.relationTarget != nil && isDropped(name) {
            try tables.relations.drop(RelationField(name, of: schema.parseClass))
        }
    }
}
