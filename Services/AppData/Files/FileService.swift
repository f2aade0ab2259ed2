import ParseAPI
import Runtime
import ServiceCatalog
import Storage

extension Service {
    /// Uploads, downloads and the deletion of files.
    static func files(_ settings: FileSettings, storage: AppDataStorage, server: ServerContext) -> Service {
        let routes = FileRoutes(storage: storage, settings: settings).routes
        var service = Service(routes: routes.scoped(to: .data), workers: [{ await removeExpiredContent(in: storage) }])
        service.middleware = [FilePreflight(settings: server.settings)]
        service.keylessMiddleware = [FileDownloads(storage: storage, settings: server.settings)]
        return service
    }

    /// Removes the chunks of deleted files, and of uploads whose process has died.
    private static func removeExpiredContent(in storage: AppDataStorage) async {
        await repeatUntilCancelled("Removing the chunks of abandoned files") {
            try Task.checkCancellation()
            let hasFoundSome = try await storage.write { try $0.files.removeSomeExpiredContent() }
            if !hasFoundSome { try await Task.sleep(for: .seconds(30)) }
        }
    }
}
