/// Normalises the text fields that say which device an installation is and how to reach it, since apps write them in
/// many forms. Saves, imports, queries and the repair of stored rows all use it.
package enum InstallationText {
    package static let fields = [
        "installationId", "deviceToken", "deviceType", "pushType", "appIdentifier", "timeZone", "localeIdentifier",
    ]

    /// An APNs token has at least 32 bytes. Shorter hex may be some other id, in which case and dashes count.
    private static let minAPNsDigits = 64
    /// What programs print for a missing value. Taken as a token, it would make unrelated devices evict each other.
    private static let placeholders: Set = [
        "null", "(null)", "<null>", "nil", "none", "undefined", "(undefined)", "unknown", "n/a", "nan", "-", "0",
        "true",
        "false", "blacklisted", "\"\"",
    ]
    private static let knownTypes: Set = ["ios", "osx", "tvos", "watchos", "android", "fcm", "gcm", "web", "expo"]
    /// The names that the systems give themselves.
    private static let otherTypeNames = [
        "iphone": "ios", "ipad": "ios", "ipados": "ios", "iphone os": "ios", "macos": "osx",
    ]

    /// The value of `field` as it is stored. What cannot be read, and any other field's value, stays as it is.
    package static func normalized(_ text: String, in field: String) -> String {
        switch field {
        case "deviceToken": subscription(in: trimming(text)) ?? token(trimming(text))
        case "deviceType", "pushType": typeName(trimming(text))
        case "installationId": trimming(text).lowercased()
        case "appIdentifier", "timeZone", "localeIdentifier": trimming(text)
        default: text
        }
    }

    /// The same for a value that is being written, which is refused if no push could ever use it.
    package static func checked(_ text: String, in field: String) throws(ParseError) -> String {
        let value = normalized(text, in: field)
        guard field == "deviceToken", !canBeToken(value) else { return value }
        throw ParseError(
            .wrongType,
            "deviceToken is not a token, but a description of one or of a missing value. "
                + "Send an APNs token as hex digits and an FCM token as it is, or leave the field out.")
    }

    /// A row's fields with each of these texts `checked`.
    package static func normalizing(_ row: JSONObject) throws(ParseError) -> JSONObject {
        if let token = row["deviceToken"]?.string { _ = try checked(token, in: "deviceToken") }
        return repairing(row)
    }

    /// A row's fields with each of these texts `normalized`.
    package static func repairing(_ row: JSONObject) -> JSONObject {
        var row = row
        for field in fields {
            guard let text = row[field]?.string else { continue }
            let value = normalized(text, in: field)
            if !value.hasSameBytes(as: text) { row[field] = .string(value) }
        }
        return row
    }

    /// The most bytes that the value of an identifying field may have.
    package static func maxBytes(of text: String, in field: String) -> Int {
        field == "deviceToken" && text.utf8.first == UInt8(ascii: "{")
            ? Limits.subscriptionBytes : Limits.identifierBytes
    }

    /// A Web Push subscription is JSON, which has many spellings. This is the one that browsers write, so that one
    /// subscription is always one token.
    private static func subscription(in text: String) -> String? {
        guard text.utf8.first == UInt8(ascii: "{"), let json = try? JSON(parsing: text),
            let endpoint = json["endpoint"]?.string, let publicKey = json["keys"]?["p256dh"]?.string,
            let authSecret = json["keys"]?["auth"]?.string
        else { return nil }
        let keys: JSON = ["p256dh": .string(asBase64URL(publicKey)), "auth": .string(asBase64URL(authSecret))]
        let subscription: JSON = ["endpoint": .string(endpoint), "expirationTime": .null, "keys": keys]
        return subscription.text
    }

    private static func asBase64URL(_ base64: String) -> String {
        let digits = base64.utf8.filter { $0 != UInt8(ascii: "=") }.map {
            $0 == UInt8(ascii: "+") ? UInt8(ascii: "-") : $0 == UInt8(ascii: "/") ? UInt8(ascii: "_") : $0
        }
        return String(decoding: digits, as: UTF8.self)
    }

    /// Looks at two bytes first, since this runs for every save and nearly every text is clean.
    private static func trimming(_ text: String) -> String {
        guard let first = text.utf8.first, let last = text.utf8.last else { return text }
        return isVisibleASCII(first) && isVisibleASCII(last) ? text : text.trimmed
    }

    private static func isVisibleASCII(_ byte: UInt8) -> Bool { byte > 0x20 && byte < 0x7F }

    private static func typeName(_ text: String) -> String {
        let name = text.lowercased()
        return knownTypes.contains(name) ? name : otherTypeNames[name] ?? text
    }

    /// FCM's tokens are case-sensitive, and never all hex. Parse lowers any token of 64 characters.
    private static func token(_ text: String) -> String {
        let quote = UInt8(ascii: "\"")
        let isQuoted = text.utf8.count > 2 && text.utf8.first == quote && text.utf8.last == quote
        let bare = isQuoted ? String(decoding: text.utf8.dropFirst().dropLast(), as: UTF8.self) : text
        return apnsDigits(in: bare) ?? (bare.utf8.count == minAPNsDigits ? bare.lowercased() : bare)
    }

    /// Reads plain hex, `<1e2122ba 4ccabb8e …>` as `NSData` describes itself, that inside Swift's `Optional(…)`,
    /// `0x1E21…`, `1e:21:…`, and .NET's `1E-21-…`.
    private static func apnsDigits(in text: String) -> String? {
        var rest = Array(text.utf8)[...]
        func unwrap(_ opening: String, _ closing: String) -> Bool {
            guard rest.starts(with: opening.utf8), rest.reversed().starts(with: closing.utf8) else { return false }
            rest = rest.dropFirst(opening.utf8.count).dropLast(closing.utf8.count)
            return true
        }
        _ = unwrap("Optional(", ")")
        _ = unwrap("\"", "\"")
        _ = unwrap("0x", "") || unwrap("0X", "")
        let isDescription = unwrap("<", ">")
        var digits: [UInt8] = []
        digits.reserveCapacity(rest.count)
        for byte in rest where byte > 0x20 && byte != UInt8(ascii: "-") && byte != UInt8(ascii: ":") {
            guard byte.hexValue != nil else { return nil }
            digits.append(byte | 0x20)
        }
        guard digits.count >= (isDescription ? 1 : minAPNsDigits) else { return nil }
        return String(decoding: digits, as: UTF8.self)
    }

    /// Since iOS 13 a token describes itself as `{length = 32, bytes = 0x1e21 ... }` or `32 bytes`, without its
    /// digits. Only a Web Push subscription, which is JSON, may hold white space.
    private static func canBeToken(_ text: String) -> Bool {
        if text.utf8.count < 16, placeholders.contains(text.lowercased()) || isSpreadsheetDamage(text) { return false }
        if text.hasSuffix("...") || text.hasSuffix("…") { return false }
        if text.utf8.first == UInt8(ascii: "{") { return text.utf8.contains(UInt8(ascii: "\"")) }
        return text.utf8.first != UInt8(ascii: "<") && text.after("Optional(") == nil
            && text.utf8.allSatisfy { $0 > 0x20 }
    }

    /// A spreadsheet shows a token of digits as `1.23457E+63`, and an error or a narrow column with `#`.
    private static func isSpreadsheetDamage(_ text: String) -> Bool {
        text.utf8.first == UInt8(ascii: "#") || (text.utf8.contains(UInt8(ascii: "+")) && Double(text) != nil)
    }
}

extension Condition {
    /// A program that saves `Android` also asks for `Android`, so an equality takes the stored spelling too. As in
    /// Parse, an installation id is asked for as it is stored.
    func alsoAsStored(in field: String) -> Condition {
        guard field != "installationId", InstallationText.fields.contains(field) else { return self }
        switch self {
        case .not(let opposite):
            return .not(opposite.alsoAsStored(in: field))
        case .oneOf(let wanted):
            let stored = wanted.values.compactMap(\.string).map {
                JSON.string(InstallationText.normalized($0, in: field))
            }
            return .oneOf(ValueSet(wanted.values + stored.filter { !wanted.contains($0) }))
        default:
            return self
        }
    }
}
