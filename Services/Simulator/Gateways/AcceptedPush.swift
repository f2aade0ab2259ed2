import ParseCore

/// What a gateway passes on to a device.
struct AcceptedPush: Sendable {
    let gateway: Delivery.Gateway
    let token: String
    var headers = APNsHeaders()
    var webHeaders = JSONObject()
    let body: [UInt8]  // Kept unparsed, so that the limit on a request's size also limits the inbox's.
}
