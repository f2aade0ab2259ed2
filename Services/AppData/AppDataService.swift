import ParseAPI
import ParseCore
import Runtime
import ServiceCatalog
import Storage

extension Service {
    /// The app's own classes, its users and roles, its files, and live queries.
    package static func appData(_ settings: AppDataSettings, server: ServerContext, stores: Stores) throws -> Service {
        guard let storage = stores.appData else { throw UsageError("The database of app data is not open.") }
        let parts = [
            accounts(settings.accounts, storage: storage, server: server),
            classes(storage: storage, registry: ReadOnlyPushStorage(stores.push), server: server),
            files(settings.files, storage: storage, server: server),
            products(settings.receipts, storage: storage, server: server),
            liveQuery(settings.liveQuery, storage: storage, server: server),
        ]
        return Service(joining: parts + [Service(routes: [], features: appDataFeatures)])
    }

    /// Its part of `/serverInfo`, wherever it runs.
    package static let appDataFeatures: JSONObject = [
        "appData": true,
        "schemas": [
            "addField": true, "removeField": true, "addClass": true, "removeClass": true, "clearAllDataFromClass": true,
            "exportClass": false, "editClassLevelPermissions": true, "editPointerPermissions": true,
        ],
    ]

    private static func classes(storage: AppDataStorage, registry: ReadOnlyPushStorage, server: ServerContext)
        -> Service
    {
        let limits = server.settings.limits
        let schemas = SchemaRoutes(storage: storage, registry: registry, limits: limits)
        let routes = ClassRoutes(storage: storage, limits: limits).routes + schemas.routes
        return Service(
            routes: routes.scoped(to: .data), workers: [schemas.worker, RequestIdCleanup(storage: storage).run])
    }
}
