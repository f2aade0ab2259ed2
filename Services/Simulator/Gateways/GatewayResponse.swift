import ParseCore

/// A gateway's decision: what to reply, and what reaches the device.
struct GatewayResponse {
    let status: Int
    var apnsId: String?
    var body: JSON?
    var push: AcceptedPush?
}

extension String {
    /// Whether this is a device token that every gateway reports as gone, so that a failure is easy to try out.
    var isUnregisteredToken: Bool { hasPrefix("dead0410") }
}
