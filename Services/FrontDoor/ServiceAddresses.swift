import ParseAPI
import Runtime

/// The services that run in other processes, as `pushUrl` and the settings like it name them.
package struct ServiceAddresses: Sendable {
    package private(set) var push: RemoteAddress?
    package private(set) var config: RemoteAddress?
    package private(set) var analytics: RemoteAddress?
    package private(set) var appData: RemoteAddress?

    /// Names no other process. A single service uses this: it shares the settings of `belfry serve`, and would
    /// otherwise forward to itself.
    package init() {}

    package init(_ settings: Settings) throws(UsageError) {
        func address(_ name: String) throws(UsageError) -> RemoteAddress? {
            guard let setting = settings.sources[name] else { return nil }
            return try RemoteAddress(setting, serviceMount: settings.mountPath)
        }
        push = try address("pushUrl")
        config = try address("configUrl")
        analytics = try address("analyticsUrl")
        appData = try address("dataUrl")
        guard appData == nil || settings.appData != nil else { throw UsageError("dataUrl needs appData to be true.") }
    }
}
