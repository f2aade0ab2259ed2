import ParseCore

/// One device in a push's audience, with only what planning needs to know of it.
package struct AudienceMember: Sendable {
    package let gateway: GatewayKind
    /// For a browser, a name that it shares only with those that have the same push service.
    package let pushService: String?
    package var record: DeliveryRecord

    package init(gateway: GatewayKind, pushService: String? = nil, record: DeliveryRecord) {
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
            gateway: gateway(pushType), pushService: pushType == .web ? Self.host(in: row.text("subscription")) : nil,
            record: DeliveryRecord(
                installation: row.int64("id"), deviceType: deviceType, revision: row.int64("revision")))
    }

    /// It only sorts devices into chunks. Whether the host may be contacted is decided when they are sent to.
    private static func host(in subscription: String) -> String {
        subscription.splitBytes(at: "/", maxSplits: 3).dropFirst(2).first ?? ""
    }
}
