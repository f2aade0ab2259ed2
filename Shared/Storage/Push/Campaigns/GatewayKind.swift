/// A push service, such as Apple's, through which devices are reached. The raw values are stored.
package enum GatewayKind: Int, CaseIterable, Sendable {
    case apns, fcm, web, expo

    /// What messages call it.
    package var name: String {
        switch self {
        case .apns: "APNs"
        case .fcm: "FCM"
        case .web: "Web Push"
        case .expo: "Expo"
        }
    }
}
