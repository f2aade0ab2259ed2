import Platform

/// All of one app's data. Each service has a file of its own, so that one's writes never wait for another's.
package struct Stores: Sendable {
    package let push: PushStorage
    package let config: ConfigStorage
    package let analytics: AnalyticsStorage

    /// Opens the data in `folder`, creating it or bringing it up to date if need be.
    package init(folder: String) async throws {
        var closers: [() async -> Void] = []
        do {
            push = try await PushStorage(folder: folder)
            closers.append(push.close)
            config = try await ConfigStorage(folder: folder)
            closers.append(config.close)
            analytics = try await AnalyticsStorage(folder: folder)
        } catch {
            for close in closers { await close() }
            throw error
        }
    }

    /// Throws unless the database answers.
    package func ping() async throws {
        _ = try await push.read { try $0.installations.highestKey() }
        _ = try await config.read { try $0.newestNumber() }
        _ = try await analytics.read { try $0.events.horizon() }
    }

    package func close() async {
        await push.close()
        await config.close()
        await analytics.close()
    }
}
