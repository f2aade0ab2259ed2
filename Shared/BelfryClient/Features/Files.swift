import Foundation

/// Files.
extension Belfry {
    /// Uploads a new file through the queue, and waits for the server. It throws as ``save(_:)`` does.
    ///
    /// - Parameters:
    ///   - file: One that has been uploaded already is not sent again.
    ///   - progress: Takes the share that has been sent, from 0 to 1.
    /// - Returns: The file with the server's name and URL.
    public func upload(_ file: File, progress: @escaping @Sendable (Double) -> Void = { _ in }) async throws -> File {
        sender.progressHandlers.withLock { $0[file.name] = progress }
        defer { sender.progressHandlers.withLock { $0[file.name] = nil } }
        try await sendAndWait(as: try sessions.current().owner, for: file.name) { try $0.upload(file) }
        let name = try await store.read { try $0.resolve(id: file.name) }
        guard !LocalID.isLocal(name) else {
            throw BelfryError(.dependencyFailed, "An earlier upload of this file is set aside. Retry or discard it.")
        }
        return File(name: name, url: configuration.fileURL(named: name))
    }

    /// The file's bytes: from the device until it has been uploaded, and then from the server.
    ///
    /// - Parameters:
    ///   - file: The file to read.
    ///   - progress: Takes the share that has been downloaded, from 0 to 1.
    public func data(of file: File, progress: @escaping @Sendable (Double) -> Void = { _ in }) async throws -> Data {
        if let content = file.content { return content.data }
        let (name, content) = try await store.read { (try $0.resolve(id: file.name), try $0.file(id: file.name)) }
        if let content { return content.data }
        guard let url = file.url ?? configuration.fileURL(named: name) else { throw BelfryError.notFound }
        let response = try await server.response(to: TransportRequest(method: "GET", url: url), progress: progress)
        guard response.status == 200 else {
            throw BelfryError(
                response.status == 404 ? .refused : .unavailable, "The download got status \(response.status).")
        }
        return response.body
    }
}
