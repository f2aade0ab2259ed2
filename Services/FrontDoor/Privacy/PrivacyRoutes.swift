import HTTP
import ParseAPI
import ParseCore
import PersonalData
import ServiceCatalog
import Storage

extension Service {
    /// Makes the holders for one request, in the order of their fields in an export. The push service's comes first.
    package typealias PersonalDataHolders = @Sendable () async throws -> [any PersonalDataHolder]

    /// The export and the erasure of what all services hold on some installations.
    ///
    /// This is a deliberate exception to each database being written only by its owner's process. `/privacy` is served
    /// wherever analytics runs, and an erasure must be complete when it is answered, even if no push process is
    /// running. So that process runs every service's holder itself.
    ///
    /// - Parameter registry: It is only read, to find the installations that a request is about.
    package static func privacy(registry: PushStorage, limits: Limits, holders: @escaping PersonalDataHolders)
        -> Service
    {
        Service(routes: PrivacyRoutes(registry: registry, limits: limits, makeHolders: holders).routes)
    }
}

/// `POST /privacy/export` and `POST /privacy/erase`.
private struct PrivacyRoutes {
    /// The push service reads every stored push once for so many installations.
    private static let erasurePageSize = 2000

    let registry: PushStorage
    let limits: Limits
    let makeHolders: Service.PersonalDataHolders

    var routes: [Route] {
        let keys = [.constraints, "installationIds"] + UserData.keys
        return [
            Route("POST", "privacy/export", .master, allowsReadOnlyKey: true, respond: export).outsideBatches
                .taking(body: keys, code: .invalidQuery),
            Route("POST", "privacy/erase", .master, respond: erase).deletingData
                .taking(body: keys + UserData.erasureKeys, code: .invalidQuery),
        ]
        .scoped(to: .installations, .analytics)
    }

    private func export(_ request: ParseRequest) async throws -> Response {
        let selection = try await SubjectSelection(request, registry: registry, limits: limits)
        let mayReadAppData = request.apiKey?.covers([.data]) ?? true
        let replies = ReplyData(
            storages: request.server.replyStorages.filter { mayReadAppData || !($0 is AppDataStorage) })
        let export = PersonalDataExport(selection: selection, holders: try await makeHolders() + [replies])
        var response = Response(status: 200, headers: .download(named: "personal-data.json"))
        response.stream = { try await export.write(to: $0) }
        return response
    }

    private func erase(_ request: ParseRequest) async throws -> Response {
        let selection = try await SubjectSelection(request, registry: registry, limits: limits)
        // The account goes first, so that its sessions can store nothing more.
        let erasedUsers = try await selection.user?.eraseAccount()
        // The installations' rows go last, so that after an interruption the same `where` finds what is left.
        let replies = ReplyData(storages: request.server.replyStorages)
        let holders = (try await makeHolders() + [replies]).reversed()
        var report = ErasureReport()
        try await selection.forEachPage(of: Self.erasurePageSize) { subjects in
            for holder in holders { report.add(try await holder.erase(subjects)) }
        }
        if let users = try await selection.usersWithoutInstallations() {
            for holder in holders { report.add(try await holder.erase(users)) }
        }
        guard let user = selection.user, let erasedUsers else { return Response(.object(report.json)) }
        let appData = try await user.eraseRowsAndFiles()
        return Response(.object(report.json.merging(["users": JSON(erasedUsers)]).merging(appData)))
    }
}
