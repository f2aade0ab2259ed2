import Cryptography
import ParseCore

/// What a push says, in each of its languages.
struct Message: Sendable {
    enum BadgeChange: Equatable, Sendable {
        case set(Int)
        case increment(Int)

        /// The most that iOS can store, so also the longest that a badge can make a payload.
        static let highest = Int(Int32.max)
    }

    static let hashWithoutAlert = Digest.md5([]).hex
    /// Stands for the id of a push that is not stored yet, and is as long.
    static let placeholderPushId = "0000000000"

    let badge: BadgeChange?
    /// In the order of their keys, then the plain text.
    let translations: [Translation]
    let localeMatcher: LocaleMatcher
    let apns: APNsOptions
    let fcm: FCMOptions
    /// Nil unless the push has a priority.
    let urgency: WebPushOptions.Urgency?
    /// Whether the push has an `image`, which then stands in each translation's data.
    let hasImage: Bool
    /// Nil if all devices of a translation get the same text.
    let template: MessageTemplate?
    /// Parse's `pushHash`.
    let hash: String

    init(_ request: JSONObject, supersedeKey: String?) throws(ParseError) {
        guard let given = (request["data"]?.nonNull ?? [:]).objectOrEmptyList else {
            throw .invalidPush("data must be an object.")
        }
        let urls = try MessageURLs(request)
        let data = try urls.added(to: given)
        hasImage = urls.image != nil
        badge = try data["badge"]?.nonNull.map(BadgeChange.init)
        fcm = FCMOptions(request, data: data, image: urls.image)
        urgency = WebPushOptions.Urgency(priority: request["priority"]?.nonNull ?? data["priority"])
        translations = try Translation.all(in: data, notification: fcm.notification)
        localeMatcher = LocaleMatcher(offering: translations.compactMap(\.tag))
        apns = APNsOptions(request, data: data, supersedeKey: supersedeKey)
        template = try MessageTemplate(request, translations: translations, urls: urls, headerKeys: apns.headerKeys)
        let alert = data["alert"]
        let hashed = alert?.string ?? (alert?.number == nil && alert?.bool == nil ? alert?.text : nil)
        hash = Digest.md5(Array((hashed ?? "").utf8)).hex
    }
}

extension Message {
    /// What a newer push must share with an older one to replace it on the way: its collapse id or its supersede key.
    var collapseId: String? { fcm.collapseKey ?? apns.collapseId }
}

extension Message.BadgeChange {
    init(_ json: JSON) throws(ParseError) {
        func whole(_ value: JSON?) -> Int? { value?.looseNumber.flatMap { Int32(exactly: $0) }.map { Int($0) } }
        let text = json.string?.trimmed.lowercased()
        if text == "increment" {
            self = .increment(1)
        } else if json["__op"]?.string?.lowercased() == "increment", let amount = whole(json["amount"]), amount != 0 {
            self = .increment(amount)
        } else if let number = whole(json), number >= 0 {
            self = text?.hasPrefix("+") == true ? .increment(number) : .set(number)
        } else {
            throw .invalidPush(
                #"badge must be a whole number of 0 or more, "Increment", or an Increment of a whole amount."#)
        }
    }

    /// A device writes its own badge, so the stored one can be anything.
    func applied(to stored: JSON?) -> Int {
        switch self {
        case .set(let number): number
        case .increment(let amount): Int(min(max((stored?.number ?? 0) + Double(amount), 0), Double(Self.highest)))
        }
    }
}
