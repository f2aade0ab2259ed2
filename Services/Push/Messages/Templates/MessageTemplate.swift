import ParseCore

/// The placeholders of a message, in all its languages.
final class MessageTemplate: Sendable {
    /// In the order of the message's translations; nil for one that is sent as it is.
    let translations: [TranslationTemplate?]
    /// Each path once, in the order in which they first appear.
    let paths: [TemplatePath]

    /// Returns nil unless the push has `template: true`, and something to replace.
    ///
    /// - Parameter headerKeys: The keys of `data` that become headers for APNs.
    init?(_ request: JSONObject, translations: [Message.Translation], urls: MessageURLs, headerKeys: Set<String>)
        throws(ParseError)
    {
        guard try PushRequest.flag("template", in: request) else { return nil }
        for key in ["rawPayload", "collapse_id"] where request[key]?.hasDoubleBraces == true {
            throw .invalidPush("\(key) is the same for all devices, so it cannot hold a placeholder.")
        }
        var templates: [TranslationTemplate?] = []
        // The plain text is last, and what is wrong with it shows in every translation too.
        for translation in translations.reversed() {
            do {
                templates.append(try TranslationTemplate(of: translation, urls: urls, headerKeys: headerKeys))
            } catch {
                throw translation.locale.map { .invalidPush("In \($0.quoted), \(error.message)") } ?? error
            }
        }
        guard templates.contains(where: { $0 != nil }) else { return nil }
        self.translations = templates.reversed()
        paths = templates.flatMap { $0?.placeholders ?? [] }.map(\.path).withoutRepeats
    }
}

extension [TemplatePath] {
    var withoutRepeats: [TemplatePath] {
        var seen: Set<String> = []
        return filter { seen.insert($0.text).inserted }
    }
}

extension Message {
    /// Nil if a device that gets this translation in this format is sent no value of its own.
    func template(ofTranslation index: Int, in format: PayloadFormat) -> TranslationTemplate? {
        format.isForFCM && fcm.rawPayload != nil ? nil : template?.translations[index]
    }
}

extension JSON {
    /// Whether any text in it looks like a template.
    var hasDoubleBraces: Bool {
        switch self {
        case .string(let text): text.containsBytes(of: "{{")
        case .array(let elements): elements.contains(where: \.hasDoubleBraces)
        case .object(let object): object.contains(where: \.value.hasDoubleBraces)
        case .null, .bool, .number, .largeInteger: false
        }
    }
}
