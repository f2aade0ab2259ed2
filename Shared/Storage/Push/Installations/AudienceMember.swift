import ParseCore

/// One device in a push's audience, with only what planning needs to know of it.
package struct AudienceMember: Sendable {
    /// What is known of a browser's push service.
    package enum PushService: Hashable, Sendable {
        /// As its subscription writes it, with any port.
        case host(String)
        /// It is the same as for the other browsers of that chunk.
        case ofChunk(Int64)
    }

    package let gateway: GatewayKind
    package let pushService: PushService?
    package var record: DeliveryRecord

    package init(gateway: GatewayKind, pushService: PushService? = nil, record: DeliveryRecord) {
        self.gateway = gateway
        self.pushService = pushService
        self.record = record
    }

    /// A stored subscription begins with its endpoint, and so with the origin of its push service.
    static let columns: SQL = """
        id, revision, device_type, push_type,
        CASE WHEN push_type = \(DeviceType.web.rawValue) THEN substr(token, 1, 100) END AS subscription
        """

    init?(row: any Row, gateway: (_ pushType: DeviceType) -> GatewayKind) {
        guard let deviceType = DeviceType(rawValue: row.int("device_type")),
            let pushType = DeviceType(rawValue: row.int("push_type"))
        else { return nil }
        self.init(
            gateway: gateway(pushType),
            pushService: pushType == .web ? .host(Self.host(in: row.text("subscription"))) : nil,
            record: DeliveryRecord(
                installation: row.int64("id"), deviceType: deviceType, revision: row.int64("revision")))
    }

    /// It only sorts devices into chunks. Whether the host may be contacted is decided when they are sent to.
    private static func host(in subscription: String) -> String {
        subscription.splitBytes(at: "/", maxSplits: 3).dropFirst(2).first ?? ""
    }
}
