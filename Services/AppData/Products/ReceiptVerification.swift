import ParseCore

/// The App Store's reply to `verifyReceipt`.
struct ReceiptVerification {
    static let sandboxStatus = 21007

    private static let meanings = [
        21000: "The App Store could not read the request.",
        21002: "The receipt is malformed, or the App Store had a passing fault.",
        21003: "The App Store could not authenticate the receipt.",
        21004: "The shared secret is not the one in App Store Connect (receipts.sharedSecret).",
        21005: "The App Store cannot check receipts now. Try again later.",
        21006: "The receipt is valid, but its subscription has expired.",
        21007: "The receipt is from the sandbox, but was sent to production.",
        21008: "The receipt is from production, but was sent to the sandbox.",
        21009: "The App Store had an internal fault. Try again later.",
        21010: "The buyer's account cannot be found, or has been deleted.",
    ]

    /// Zero if the receipt is genuine, which says nothing of whose it is or what it has bought.
    let status: Int
    private let reply: JSON

    /// Returns nil if the reply has no status.
    init?(_ reply: JSON) {
        guard let status = reply["status"]?.int else { return nil }
        self.status = status
        self.reply = reply
    }

    var statusMeaning: String { Self.meanings[status] ?? "The App Store could not check the receipt." }

    var bundleId: String? { reply["receipt"]?["bundle_id"]?.string }

    /// Whether it holds a purchase of the product that has been neither refunded nor revoked, and has not expired.
    func hasPurchase(of productId: String, at now: Timestamp) -> Bool {
        // The receipt lists what the device knew. Renewals and refunds since then are in `latest_receipt_info` only.
        let listed = (reply["receipt"]?["in_app"]?.array ?? []) + (reply["latest_receipt_info"]?.array ?? [])
        let purchases = listed.filter { $0["product_id"] == .string(productId) }
        let cancelled = purchases.filter { $0["cancellation_date_ms"] ?? $0["cancellation_date"] != nil }
        let cancelledIds = Set(cancelled.map { $0["transaction_id"] })
        return purchases.contains { !cancelledIds.contains($0["transaction_id"]) && !Self.hasExpired($0, at: now) }
    }

    /// Only a subscription has an expiry. Apple writes its milliseconds as text.
    private static func hasExpired(_ purchase: JSON, at now: Timestamp) -> Bool {
        guard let expiry = purchase["expires_date_ms"] else { return false }
        return Int64(expiry.string ?? expiry.text) ?? 0 <= now.milliseconds
    }
}
