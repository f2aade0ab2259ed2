import ParseCore

/// A text with placeholders, in a small part of the language Liquid: `{{ path }}` and `{{ path | default: "text" }}`.
struct TextTemplate: Sendable {
    struct Placeholder: Sendable {
        let path: TemplatePath
        let fallback: String?
    }

    enum Part: Sendable {
        case literal(String)
        case placeholder(Placeholder)
    }

    let parts: [Part]
    /// If so, its values are percent-encoded.
    let isURL: Bool

    /// Returns nil for a text that is to be sent as it is.
    ///
    /// - Parameter key: Where it stands in the push, for errors.
    init?(_ text: String, key: String, isURL: Bool) throws(ParseError) {
        guard text.utf8.contains(UInt8(ascii: "{")) else { return nil }
        var parser = TemplateParser(text, key: key)
        parts = try parser.readParts()
        self.isURL = isURL
        guard text.containsBytes(of: "{{") else { return nil }
    }

    var placeholders: [Placeholder] {
        parts.compactMap { if case .placeholder(let placeholder) = $0 { placeholder } else { nil } }
    }

    /// - Parameter value: Gives the text for a placeholder. That is never read as a template itself.
    func render<Failure>(_ value: (Placeholder) throws(Failure) -> String) throws(Failure) -> String {
        var text = ""
        text.reserveCapacity(128)
        for part in parts {
            switch part {
            case .literal(let literal): text += literal
            case .placeholder(let placeholder):
                let value = try value(placeholder)
                text += isURL ? value.percentEncoded() : value
            }
        }
        return text
    }

}
