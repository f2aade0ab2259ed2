import CStemmer

/// Owns one of libstemmer's stemmers, which only one thread may use.
final class Stemmer {
    private let handle: OpaquePointer

    /// Returns nil if there is none for the language.
    init?(language: String) {
        guard !language.utf8.contains(0), let handle = sb_stemmer_new(language, "UTF_8") else { return nil }
        self.handle = handle
    }

    deinit { sb_stemmer_delete(handle) }

    func stem(of word: String) -> String {
        guard let stem = sb_stemmer_stem(handle, word, Int32(clamping: word.utf8.count)) else { return word }
        return String(decoding: UnsafeBufferPointer(start: stem, count: Int(sb_stemmer_length(handle))), as: UTF8.self)
    }
}
