import Platform

/// All of one app's data. Each service has a file of its own, so that one's writes never wait for another's.
package struct Stores: Sendable {
    package let push: PushStorage
    package let config: ConfigStorage

    /// Opens the data in `folder`, creating it or bringing it up to date if need be.
    package init(folder: String) async throws {
        push = try await PushStorage(folder: folder)
        do {
            config = try await ConfigStorage(folder: folder)
        } catch {
            await push.close()
            throw error
        }
    }

    /// Throws unless the database answers.
    package func ping() async throws {
        _ = try await push.read { try $0.installations.highestKey() }
        _ = try await config.read { try $0.newestNumber() }
    }

    package func close() async {
        await push.close()
        await config.close()
    }
}
