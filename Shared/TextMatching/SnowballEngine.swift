import LocaleData
import ParseCore

/// Finds the words for `$text`, with Snowball's stemmers and ICU's folding.
package struct SnowballEngine: TextEngine {
    package func tokenizer(language: String, isCaseSensitive: Bool, isDiacriticSensitive: Bool) -> (any Tokenizer)? {
        guard language == "none" || Stemmer(language: language) != nil else { return nil }
        return SnowballTokenizer(
            language: language, stopWords: StopWords.of(language: language), foldsCase: !isCaseSensitive,
            removesAccents: !isDiacriticSensitive)
    }
}

extension TextEngine where Self == SnowballEngine {
    package static var snowball: SnowballEngine { SnowballEngine() }
}

private struct SnowballTokenizer: Tokenizer {
    /// No language has longer words, and normalising a long run of marks takes quadratic time.
    private static let maxWordBytes = 256

    let language: String
    let stopWords: Set<String>
    let foldsCase: Bool
    let removesAccents: Bool

    func tokens(in text: String) -> [Token] {
        // A stemmer serves one thread, and costs only a few allocations.
        let stemmer = Stemmer(language: language)
        return text.unicodeScalars.split { !Self.isPartOfWord($0) }.map { token(String($0), stemmer: stemmer) }
    }

    private func token(_ written: String, stemmer: Stemmer?) -> Token {
        guard written.utf8.count <= Self.maxWordBytes else { return Token(word: written, stems: [written]) }
        let accented = fold(written, removingAccents: false)
        let word = fold(accented, removingAccents: removesAccents)
        guard !stopWords.contains(word.lowercased()) else { return Token(word: word, stems: []) }
        guard let stemmer else { return Token(word: word, stems: [word]) }
        guard word != accented else { return Token(word: word, stems: [stemmer.stem(of: word)]) }
        // The first stem is that of the word typed without accents. The second is the right one, since the rules of a
        // stemmer depend on them.
        return Token(
            word: word, stems: [stemmer.stem(of: word), fold(stemmer.stem(of: accented), removingAccents: true)])
    }

    private func fold(_ word: String, removingAccents: Bool) -> String {
        if word.utf8.allSatisfy({ $0 < 0x80 }) { return foldsCase ? word.lowercased() : word }
        // Folding and normalising together make text less than four times as long.
        var output = [UInt8](repeating: 0, count: 4 * word.utf8.count)
        let capacity = Int32(clamping: output.count)
        let count = text_fold(word, foldsCase, removingAccents, &output, capacity)
        return count < 0 ? word : String(decoding: output.prefix(Int(count)), as: UTF8.self)
    }

    private static func isPartOfWord(_ scalar: Unicode.Scalar) -> Bool {
        if scalar.isASCII { return UInt8(ascii: scalar).isLetter || UInt8(ascii: scalar).isDigit }
        let properties = scalar.properties
        switch properties.generalCategory {
        case .decimalNumber, .spacingMark: return true
        case .nonspacingMark: return !properties.isVariationSelector
        default: return properties.isAlphabetic
        }
    }
}
