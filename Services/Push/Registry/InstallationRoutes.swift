import HTTP
import Objects
import ParseAPI
import ParseCore
import Storage

/// `/installations` and `/classes/_Installation`, which are one resource.
struct InstallationRoutes {
    let storage: PushStorage
    let behaviours: Behaviours
    let limits: Limits
    let hasAppData: Bool

    var routes: [Route] {
        let reader = ClassReader(parseClass: .installation, storage: storage, behaviours: behaviours, limits: limits)
        let aggregates = AggregateReader(
            parseClass: .installation, storage: storage, behaviours: behaviours, limits: limits)
        let writer = ClassWriter(parseClass: .installation, storage: storage, triggerClass: .installation)
        let save: MutationBuilder = { writer.save(try InstallationSaveRules($0), for: $0) }
        let resource = ["installations", "classes/_Installation"].flatMap { root in
            [
                Route("POST", root, .anyone, in: storage, mutation: save).takingFields,
                Route("PUT", "\(root)/:id", .anyone, in: storage, mutation: save).takingFields,
                Route("GET", "\(root)/:id", .anyone, respond: reader.get).taking(parameters: .ofGet),
                Route("GET", root, .masterOfClass, respond: reader.find).taking(parameters: .ofFind),
                Route(
                    "DELETE", "\(root)/:id", .masterOfClass, in: storage, mutation: writer.deletion),
            ]
        }
        return resource + [
            Route("GET", "aggregate/_Installation", .master, respond: aggregates.aggregate)
                .taking(parameters: AggregateReader.parameters(hasAppData: hasAppData)),
            Route("DELETE", "purge/_Installation", .master, respond: purge),
            // Parse Dashboard counts the users when it loads an app.
            Route("GET", "classes/_User", .masterOfClass) { _ in Response(["results": [], "count": 0]) }
                .scoped { _ in [] }
                .taking(parameters: .ofFind),
        ]
    }

    private func purge(_ request: ParseRequest) async throws -> Response {
        try await storage.deleteAllInstallations()
        return Response([:])
    }
}
