/// Splits texts into the words that `$text` compares.
///
/// Stemming takes a C library, and this module must build without one. So whoever parses a query on app data supplies
/// the engine. The server's is `.snowball`, from the module `TextMatching`.
package protocol TextEngine: Sendable {
    /// Returns nil if the engine does not know the language.
    ///
    /// - Parameter language: Its name in English or its ISO code, in lower case; or `none`.
    func tokenizer(language: String, isCaseSensitive: Bool, isDiacriticSensitive: Bool) -> (any Tokenizer)?
}

/// Any number of threads may use one at once.
package protocol Tokenizer: Sendable {
    func tokens(in text: String) -> [Token]
}

/// One word of a text.
package struct Token: Sendable {
    /// The word, without the case and accents that the search ignores.
    package let word: String
    /// Two words match if they share one of these. A stop word, such as "the", has none.
    package let stems: [String]

    package init(word: String, stems: [String]) {
        self.word = word
        self.stems = stems
    }
}
