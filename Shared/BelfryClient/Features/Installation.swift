import Foundation
internal import ParseCore

/// This copy of the app, as pushes and config rules know it.
public struct Installation: Sendable {
    /// The `installationId`, which lasts as long as the client's folder.
    public let id: String
    /// The token from APNs in hex, or the one from FCM.
    public var deviceToken: String?
    /// The channels that this device has subscribed to.
    public var channels: Set<String>
    /// The number on the app's icon. Setting it is always sent, since a push may have raised the server's.
    public var badge: Int? {
        didSet { isBadgeSet = true }
    }
    /// Such as `ios`. It cannot change once it has been sent.
    public var deviceType: String
    /// The zone's IANA name. Each update starts with the system's.
    public var timeZone: String
    /// Such as `pt-BR`. Each update starts with the system's.
    public var localeIdentifier: String

    fileprivate var isBadgeSet = false
    private var others: JSONObject

    fileprivate init(id: String, stored: JSONObject) {
        self.id = id
        deviceToken = stored["deviceToken"]?.string
        channels = Set(stored["channels"]?.array?.compactMap(\.string) ?? [])
        badge = stored["badge"]?.int
        deviceType = stored["deviceType"]?.string ?? Self.systemDeviceType
        timeZone = stored["timeZone"]?.string ?? TimeZone.current.identifier
        localeIdentifier = stored["localeIdentifier"]?.string ?? Self.systemLocale
        others = stored
    }

    /// Sets the token from the bytes that APNs has given.
    public mutating func setDeviceToken(_ token: Data) { deviceToken = token.hex }

    /// Sets a field of your own, such as a pointer `user`; nil unsets it.
    public mutating func set<Value: Encodable>(_ name: String, to value: Value?) throws {
        others[name] = try value.map { try Coding.encode($0) }
    }

    /// A field of your own, as this device has last set it.
    public func value<Value: Decodable>(_ name: String, as type: Value.Type = Value.self) throws -> Value? {
        try others[name].map { try Coding.decode($0, subject: "The field \(name)") }
    }

    fileprivate var fields: JSONObject {
        var fields = others.merging([
            "installationId": .string(id), "deviceType": .string(deviceType), "timeZone": .string(timeZone),
            "localeIdentifier": .string(localeIdentifier), "channels": .array(channels.sorted().map(JSON.string)),
        ])
        fields["deviceToken"] = deviceToken.map(JSON.string)
        fields["badge"] = badge.map { JSON($0) }
        return fields
    }

    fileprivate mutating func readSystemValues() {
        timeZone = TimeZone.current.identifier
        localeIdentifier = Self.systemLocale
        let bundleKeys = [
            ("appIdentifier", "CFBundleIdentifier"), ("appName", "CFBundleName"), ("appVersion", "CFBundleVersion"),
            ("appDisplayVersion", "CFBundleShortVersionString"),
        ]
        // An extension has a bundle of its own, whose identifier is not the one that pushes go to.
        guard Bundle.main.bundleURL.pathExtension != "appex" else { return }
        for (field, key) in bundleKeys {
            if let text = Bundle.main.infoDictionary?[key] as? String { others[field] = .string(text) }
        }
    }

    private static var systemLocale: String {
        [Locale.current.language.languageCode?.identifier ?? "en", Locale.current.region?.identifier]
            .compactMap { $0 }.joined(separator: "-")
    }

    private static var systemDeviceType: String {
        #if os(macOS)
            "osx"
        #elseif os(Linux)
            "linux"
        #else
            "ios"
        #endif
    }
}

/// The installation.
extension Belfry {
    /// The installation as this device has last set it.
    public var installation: Installation {
        get throws {
            Installation(
                id: store.installationID, stored: try store.readNow { try $0.state("installation")?.object } ?? [:])
        }
    }

    /// Changes the installation, and queues a save if anything differs. Call it at each launch too, with no change, to
    /// keep the zone, locale and app version current, and to repeat a save that the server has refused.
    ///
    /// - Parameter change: Runs within a transaction, so it must not call the client.
    public func updateInstallation(_ change: @escaping @Sendable (inout Installation) throws -> Void = { _ in })
        async throws
    {
        try await store.write { [id = store.installationID] tables in
            let old = try tables.state("installation")?.object ?? [:]
            var installation = Installation(id: id, stored: old)
            installation.readSystemValues()
            try change(&installation)
            let new = try tables.resolveAll(in: installation.fields)
            let isRefused = try tables.state("installationIsRefused") == true
            guard new != old || installation.isBadgeSet || isRefused else { return }
            let everSet = try tables.setInstallation(new)
            // After a refusal, the server may have any field or channel that the device has ever had.
            for body in Self.installationSaves(
                from: isRefused ? everSet : old, to: new, sendsBadge: installation.isBadgeSet)
            {
                _ = try Update(body, objectId: nil, limits: Limits())
                try tables.enqueue(
                    .installation, ObjectRef(className: "_Installation", id: id), body: body, lane: .installation)
            }
        }
    }

    /// Each save has all that the device knows, since the server deletes the row of a dead token. Channels go as
    /// operators, which keep those that were added on the server.
    private static func installationSaves(from old: JSONObject, to new: JSONObject, sendsBadge: Bool) -> [JSONObject] {
        var body = old.mapValues { _ in .unset }.merging(new)
        if !sendsBadge { body["badge"] = nil }
        let channels = new["channels"]?.array ?? []
        let removed = (old["channels"]?.array ?? []).filter { !channels.contains($0) }
        let addition = body.merging(["channels": ["__op": "AddUnique", "objects": .array(channels)]])
        guard !removed.isEmpty else { return [addition] }
        body["badge"] = nil
        return [addition, body.merging(["channels": ["__op": "Remove", "objects": .array(removed)]])]
    }
}

extension Tables {
    /// Makes the next update send the installation, even if it has not changed.
    func noteRefusedInstallation() throws { try setState("installationIsRefused", to: true) }

    /// A later save has all of the installation, so retrying one of these would only bring old values back.
    func removeRefusedInstallationSaves(before key: Int64) throws {
        for write in try writes(where: "kind = 'installation' AND failure IS NOT NULL AND key < \(key)") {
            try remove(write)
        }
    }

    /// Stores the fields that are about to be queued. Returns all fields and channels that the device has ever had.
    fileprivate func setInstallation(_ fields: JSONObject) throws -> JSONObject {
        let earlier = try state("installationEverSet")?.object ?? [:]
        let channels = [earlier, fields].flatMap { $0["channels"]?.array ?? [] }.compactMap(\.string)
        let everSet = earlier.merging(fields).mapValues { _ in .null }
            .merging(["channels": .array(Set(channels).sorted().map(JSON.string))])
        try setState("installationEverSet", to: .object(everSet))
        try setState("installation", to: .object(fields))
        if try state("installationIsRefused") == true {
            try setState("installationIsRefused", to: false)
            try removeRefusedInstallationSaves(before: .max)
        }
        return everSet
    }
}
