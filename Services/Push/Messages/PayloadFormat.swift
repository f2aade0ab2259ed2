/// The forms in which a push goes out. Each has rules of its own, which bind only the devices that get it.
enum PayloadFormat: CaseIterable, Sendable {
    case apns
    case fcmApple
    case fcmAndroid
    case web
    case expo

    /// Who gets it, in words for the sender.
    var devices: String {
        switch self {
        case .apns: "Apple devices"
        case .fcmApple: "Apple devices that go through FCM"
        case .fcmAndroid: "Android devices"
        case .web: "Browsers"
        case .expo: "Expo devices"
        }
    }

    /// Whether FCM sends it, so that a push's `rawPayload` takes its place.
    var isForFCM: Bool { self == .fcmApple || self == .fcmAndroid }
}
