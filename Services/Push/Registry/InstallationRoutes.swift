import HTTP
import ParseModel
import ServiceKit
import Storage

/// `/installations` and `/classes/_Installation`, which are one resource.
struct InstallationRoutes {
    let storage: PushStorage
    let limits: Limits

    var routes: [Route] {
        let reader = ClassReader(parseClass: .installation, storage: storage, limits: limits)
        let resource = ["installations", "classes/_Installation"].flatMap { root in
            [
                Route("POST", root, .anyone, in: storage) {
                    try InstallationSave($0, objectId: nil, limits: limits).run
                },
                Route("PUT", "\(root)/:id", .anyone, in: storage) {
                    try InstallationSave($0, objectId: $0.id, limits: limits).run
                },
                Route("GET", "\(root)/:id", .anyone, respond: reader.get),
                Route("GET", root, .masterOfClass, respond: reader.find),
                Route("DELETE", "\(root)/:id", .masterOfClass, in: storage, mutation: delete),
            ]
        }
        return resource + [
            Route("GET", "aggregate/_Installation", .master, respond: reader.distinct),
            Route("DELETE", "purge/_Installation", .master, respond: purge),
            // Parse Dashboard counts the users when it loads an app.
            Route("GET", "classes/_User", .masterOfClass) { _ in Response(["results": [], "count": 0]) },
        ]
    }

    private func delete(_ request: ParseRequest) -> Mutation {
        { tables in
            guard let stored = try tables.objects(.installation).find(objectId: request.id) else {
                throw ParseError.notFound
            }
            try tables.installations.delete(stored)
            return Response([:])
        }
    }

    private func purge(_ request: ParseRequest) async throws -> Response {
        try await storage.deleteAllInstallations()
        return Response([:])
    }
}
