import ParseAPI
import Runtime

/// The setting `receipts`.
struct ReceiptSettings: Sendable {
    /// Several apps can share one backend.
    let bundleIds: [String]
    /// Apple needs it for a receipt that holds a renewing subscription.
    let sharedSecret: String?
    let url: String
    let sandboxUrl: String

    init(_ setting: Setting) throws {
        try setting.requireKeys(among: ["bundleId", "sharedSecret", "url", "sandboxUrl"])
        bundleIds = try setting.required("bundleId").texts()
        guard !bundleIds.isEmpty else { throw setting.invalid(expected: "an object with a bundleId that is not empty") }
        sharedSecret = try setting["sharedSecret"]?.text()
        url = try setting["url"].map(Self.url) ?? "https://buy.itunes.apple.com/verifyReceipt"
        sandboxUrl = try setting["sandboxUrl"].map(Self.url) ?? "https://sandbox.itunes.apple.com/verifyReceipt"
    }

    private static func url(_ setting: Setting) throws -> String {
        let url = try setting.text()
        guard url.isWebURL else { throw setting.invalid(expected: "an http or https URL") }
        return url
    }
}
