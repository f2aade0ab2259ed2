import ParseModel

/// The device and push types that Parse knows. The raw values are stored, so a new case goes last.
package enum DeviceType: Int, CaseIterable, Sendable {
    case ios, osx, tvos, watchos, android, fcm, web, expo

    private static let names = ["ios", "osx", "tvos", "watchos", "android", "fcm", "web", "expo"]

    package init?(name: String) {
        guard let position = Self.names.firstIndex(of: name) else { return nil }
        self.init(rawValue: position)
    }

    package var name: String { Self.names[rawValue] }
    package var isApple: Bool { rawValue <= Self.watchos.rawValue }
}

/// What sending needs to know of an installation that can be sent to: one with a token and a known type.
package struct Recipient: Sendable {
    package let key: Int64
    /// Rises with every save, so an unchanged number means an unchanged row.
    package let revision: Int64
    package let token: String
    package let appIdentifier: String?
    /// What totals count the device as.
    package let deviceType: DeviceType
    /// What chooses the gateway.
    package let pushType: DeviceType
    package let locale: String?
    package let timeZone: String?

    static let columns: SQL = "id, revision, token, app_identifier, device_type, push_type, locale, time_zone"
}

extension Recipient {
    init?(row: any Row) {
        guard !row.isNull(2), !row.isNull(4), let deviceType = DeviceType(rawValue: row.int(4)),
            let pushType = DeviceType(rawValue: row.int(5))
        else { return nil }
        let appIdentifier = row.text(3)
        self.init(
            key: row.int64(0), revision: row.int64(1), token: row.text(2),
            appIdentifier: appIdentifier.isEmpty ? nil : appIdentifier, deviceType: deviceType, pushType: pushType,
            locale: row.optionalText(6), timeZone: row.optionalText(7))
    }
}
