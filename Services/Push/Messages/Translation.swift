import ParseCore

extension Message {
    /// What devices of one language get or, once a template is rendered, what one device gets.
    final class Translation: Sendable {
        /// The key's suffix as it was written, such as `de-AT`; nil for the plain text.
        let locale: String?
        let tag: LanguageTag?
        /// What a delivery record stores for it: the position of its suffix, counted from 1. The plain text is 0, which takes no room.
        let number: Int
        /// The push's `data` in this language, without the keys of any translation.
        let data: JSONObject
        /// FCM's `android.notification`.
        let notification: JSON?

        init(locale: String?, tag: LanguageTag?, number: Int, data: JSONObject, notification: JSON?) {
            self.locale = locale
            self.tag = tag
            self.number = number
            self.data = data
            self.notification = notification
        }

        var name: String { locale ?? "default" }

        /// What a device reports when it opens the push, unless APNs has delivered that.
        func pushHash(pushId: String) -> JSON { data["push_hash"]?.nonNull ?? .string(pushId) }
    }

    /// Keys such as `alert-german`, which were perhaps meant for translations. Apple's own are left out.
    var keysWithoutLanguage: [String] {
        (translations.last?.data.keys ?? []).filter { Translation.suffix(of: $0)?.hasPrefix("loc-") == false }
    }

    /// The position of the translation that fits a device's locale best, or else of the plain text.
    func translationIndex(for locale: String?) -> Int { localeMatcher.bestFit(for: locale) ?? translations.count - 1 }
}

extension Message.Translation {
    private static let maxCount = 500
    private static let translatedKeys = ["alert", "title"]

    /// In the order of their keys, then the plain text.
    static func all(in data: JSONObject, notification: JSON?) throws(ParseError) -> [Message.Translation] {
        var seen: Set<String> = []
        let suffixes = data.keys.compactMap(suffix(of:)).filter { seen.insert($0).inserted }
        guard suffixes.count <= maxCount else {
            throw .invalidPush("data is past the limit of \(maxCount) translations.")
        }
        let languages = zip(1..., suffixes).compactMap { number, suffix in
            LanguageTag.parse(keySuffix: suffix).map { (number: number, suffix: suffix, tag: $0) }
        }
        let locales = Set(languages.map(\.suffix))
        let plain = data.filter { suffix(of: $0.key).map(locales.contains) != true }
        let translated = languages.map { number, locale, tag in
            func text(_ key: String, from suffixes: [String]) -> JSON? {
                ([locale] + suffixes).lazy.compactMap { data["\(key)-\($0)"]?.nonNull }.first
            }
            let covering = languages.filter { $0.tag.isWritten(like: tag) && $0.tag.coversRegion(of: tag) }
                .sorted { $0.tag.specificity > $1.tag.specificity }
            let otherSpellings = covering.filter { $0.tag.specificity == tag.specificity }
            var texts = JSONObject()
            // `title-de-AT` alone must not take `alert-de` away from Austria.
            texts["alert"] = text("alert", from: covering.map(\.suffix))
            texts["title"] = text("title", from: otherSpellings.map(\.suffix))
            return Message.Translation(
                locale: locale, tag: tag, number: number, data: plain.merging(texts), notification: notification)
        }
        return translated + [
            Message.Translation(locale: nil, tag: nil, number: 0, data: plain, notification: notification)
        ]
    }

    /// What follows `alert-` or `title-`; nil for any other key.
    static func suffix(of key: String) -> String? {
        let parts = key.splitBytes(at: "-", maxSplits: 1)
        return parts.count == 2 && translatedKeys.contains(parts[0]) && !parts[1].isEmpty ? parts[1] : nil
    }
}
