import Analytics
import AppData
import Config
import Console
import FrontDoor
import ParseAPI
import Push
import Runtime
import Storage
import Transfer

/// The services of `belfry serve` and `belfry dev`, wired together. Tests run the same wiring in their own process.
package struct AllServices: Sendable {
    private let settings: Settings
    private let remoteServices: ServiceAddresses
    /// Nil if the service runs in another process.
    private let push: PushSettings?
    /// Nil if the service runs in another process.
    private let analytics: AnalyticsSettings?
    /// Nil if the service is off, or runs in another process.
    private let appData: AppDataSettings?
    private let isDev: Bool

    /// Reads the services' own settings, so that a wrong one stops the start before anything is written.
    ///
    /// - Parameters:
    ///   - isDev: Whether the console gives the master key to a browser on the same host.
    ///   - inbox: Takes the mail in place of a mail server.
    package init(_ settings: Settings, isDev: Bool = false, inbox: MailInbox? = nil) throws {
        self.settings = settings
        self.isDev = isDev
        remoteServices = try ServiceAddresses(settings)
        push = remoteServices.push == nil ? try PushSettings(settings) : nil
        analytics = remoteServices.analytics == nil ? try AnalyticsSettings(settings) : nil
        let servesAppData = settings.appData != nil && remoteServices.appData == nil
        appData = servesAppData ? try AppDataSettings(settings, inbox: inbox) : nil
    }

    /// Returns the services as an application that answers requests without a socket.
    package func application(stores: Stores) async throws -> Application {
        try await Application(settings: settings, stores: stores, services: build)
    }

    /// A service that runs in another process adds only its features to `/serverInfo`.
    package func build(server: ServerContext, stores: Stores) async throws -> [Service] {
        var services: [Service] = []
        // It comes first, since the push service's routes for other classes only refuse.
        if let appData { services.append(try .appData(appData, server: server, stores: stores)) }
        if let push {
            services.append(try .push(push, server: server, stores: stores))
        } else {
            services.append(Service(routes: [], features: Service.pushFeatures(hasCredentials: nil)))
        }
        if remoteServices.config == nil {
            services.append(try await .config(server: server, stores: stores))
        } else {
            services.append(Service(routes: [], features: Service.configFeatures))
        }
        if let analytics {
            services.append(.analytics(analytics, stores: stores))
            services.append(privacy(stores: stores))
        }
        // These replace what the push service says of schemas.
        if settings.appData != nil { services.append(Service(routes: [], features: Service.appDataFeatures)) }
        services.append(.importer(limits: settings.limits, stores: stores))
        services.append(.console(settings, isDev: isDev))
        return [.frontDoor(for: services, remoteServices: remoteServices, server: server, stores: stores)]
    }

    private func privacy(stores: Stores) -> Service {
        let push = PushPersonalData(storage: stores.push)
        let analytics = AnalyticsPersonalData(storage: stores.analytics)
        return .privacy(registry: stores.push, limits: settings.limits) {
            [push, try await ConfigPersonalData(storage: stores.config), analytics]
        }
    }
}
