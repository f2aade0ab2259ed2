import Foundation
internal import ParseCore

/// One version of the app's config, as this device is served it.
public struct Config: Hashable, Sendable {
    /// The server's version; 0 if none has been fetched or written.
    public let version: Int
    private let parameters: JSONObject

    fileprivate init(stored: JSON?) {
        version = stored?["version"]?.int ?? 0
        parameters = stored?["params"]?.object ?? [:]
    }

    /// The names of the parameters.
    public var names: [String] { parameters.keys }

    /// A parameter's value; nil if it is missing or null. It throws if the value has another type.
    public func value<Value: Decodable>(_ name: String, as type: Value.Type = Value.self) throws -> Value? {
        try parameters[name]?.nonNull.map { try Coding.decode($0, subject: "The parameter \(name)") }
    }

    /// A parameter's value, or the default if it is missing, null or of another type.
    public subscript<Value: Decodable>(name: String, default fallback: Value) -> Value {
        (try? value(name, as: Value.self)) ?? fallback
    }
}

/// Remote config.
extension Belfry {
    /// The config that was fetched last, also in an earlier launch. It is empty before the first fetch.
    public var config: Config {
        get throws { Config(stored: try store.readNow { try $0.state("config") }) }
    }

    /// Fetches the config, and keeps it on disk.
    @discardableResult
    public func fetchConfig() async throws -> Config {
        let revision = try await store.read { try $0.revision() }
        let response = try await server.response(to: try server.request("GET", ["config"]))
        guard let parameters = try Server.reply(in: response)["params"] else { throw Server.malformedReply }
        let version = response.header("X-Belfry-Config-Version").flatMap { Int($0) } ?? 0
        return try await store.write { tables in
            let stored = try tables.state("config")
            let old = Config(stored: stored)
            // A lower version is from a restored server, unless a later fetch has overtaken this one.
            let isOvertaken = version < old.version && Int64(stored?["revision"]?.int ?? 0) > revision
            let new: JSONObject = ["version": JSON(version), "params": parameters]
            guard !isOvertaken, Config(stored: .object(new)) != old else { return old }
            try tables.setState("config", to: .object(new.merging(["revision": JSON(try tables.nextRevision())])))
            return Config(stored: .object(new))
        }
    }

    /// Yields the server's config, and then each change of it. It reconnects with back-off until the caller stops.
    public func configUpdates() -> AsyncThrowingStream<Config, any Error> {
        .running { continuation in
            var last: Config?
            var failures = 0
            while true {
                do {
                    var line = Data()
                    let request = try self.server.request("GET", ["config", "stream"])
                    for try await chunk in self.configuration.transport.stream(request) {
                        let lines = (line + chunk).split(
                            separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
                        line = Data(lines.last?.prefix(16) ?? Data())
                        guard lines.dropLast().contains(where: { $0.starts(with: "data:".utf8) }) else { continue }
                        let config = try await self.fetchConfig()
                        if config != last { continuation.yield(config) }
                        last = config
                        failures = 0
                    }
                } catch let error where BelfryError(error, otherwise: .unavailable).kind == .unavailable {
                    // The next connection starts with the current version, so nothing is missed.
                }
                failures += 1
                try await Task.sleep(for: self.configuration.retryDelay(failures))
            }
        }
    }
}
