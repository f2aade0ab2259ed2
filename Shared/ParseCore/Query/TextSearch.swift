/// One `$text`, ready to test and to score a field.
package struct TextSearch: Sendable {
    /// Each one splits a field into words again, for every row.
    static let maxPerQuery = 8
    private static let maxWords = 100
    private static let maxTermBytes = 4096
    private static let options = ["$term", "$language", "$caseSensitive", "$diacriticSensitive"]

    private let tokenizer: any Tokenizer
    /// For each stem of a wanted word, a number that stands for that word.
    private var wantedStems: [String: Int] = [:]
    private var excludedStems: Set<String> = []
    private var requiredPhrases: [[String]] = []
    private var excludedPhrases: [[String]] = []

    /// - Parameter operand: `{"$search":{"$term":…}}`.
    init(_ operand: JSON, engine: any TextEngine) throws(ParseError) {
        guard let search = operand["$search"]?.object, operand.object?.count == 1, let term = search["$term"]?.string
        else { throw ParseError(.invalidJSON, #"$text needs {"$search":{"$term":…}}, with a string as the term."#) }
        tokenizer = try Self.tokenizer(for: search, engine: engine)
        guard term.utf8.count <= Self.maxTermBytes else {
            throw ParseError(.pastLimit, "A $term can have \(Self.maxTermBytes) bytes at most.")
        }
        var wordCount = 0
        for part in Self.parts(of: term) {
            let tokens = tokenizer.tokens(in: part.text)
            wordCount += tokens.count
            guard wordCount <= Self.maxWords else {
                throw ParseError(.pastLimit, "A $term can have \(Self.maxWords) words at most.")
            }
            if !tokens.isEmpty { add(tokens, as: part) }
        }
    }

    /// How well the strings among a field's values match, or nil if they do not.
    func score(of values: [JSON]) -> Double? {
        let texts = values.flatMap { $0.array ?? [$0] }.compactMap(\.string).map(tokenizer.tokens(in:))
        func isFound(_ phrase: [String]) -> Bool { texts.contains { Self.contains(phrase, in: $0) } }
        guard requiredPhrases.allSatisfy(isFound), !excludedPhrases.contains(where: isFound),
            !texts.joined().contains(where: { $0.stems.contains(where: excludedStems.contains) })
        else { return nil }
        let score = texts.map(score(ofText:)).reduce(0, +)
        return score > 0 || !requiredPhrases.isEmpty ? score : nil
    }

    /// As in MongoDB, each repeat of a word counts half as much as the one before, and a word weighs from a half to
    /// one, by its share of the text.
    private func score(ofText tokens: [Token]) -> Double {
        let length = Double(tokens.count { !$0.stems.isEmpty })
        let found = tokens.compactMap { token in token.stems.lazy.compactMap { wantedStems[$0] }.first }
        let counts = Dictionary(found.map { ($0, 1) }, uniquingKeysWith: +).values
        // Adding in a fixed order gives equal texts equal scores, to the last bit.
        return counts.sorted().reduce(0) { score, count in
            let frequency = 2 - Double(sign: .plus, exponent: 1 - count, significand: 1)
            return score + frequency * (0.5 + 0.5 * Double(count) / length)
        }
    }

    private static func contains(_ phrase: [String], in tokens: [Token]) -> Bool {
        tokens.indices.contains { start in tokens[start...].starts(with: phrase) { $0.word == $1 } }
    }

    private mutating func add(_ tokens: [Token], as part: Part) {
        if part.isExcluded {
            if part.isPhrase {
                excludedPhrases.append(tokens.map(\.word))
            } else {
                excludedStems.formUnion(tokens.flatMap(\.stems))
            }
            return
        }
        if part.isPhrase { requiredPhrases.append(tokens.map(\.word)) }
        for token in tokens {
            let number = wantedStems.count
            for stem in token.stems where wantedStems[stem] == nil { wantedStems[stem] = number }
        }
    }

    private static func tokenizer(for search: JSONObject, engine: any TextEngine) throws(ParseError) -> any Tokenizer {
        if let unknown = search.keys.first(where: { !options.contains($0) }) {
            throw ParseError(
                .invalidJSON, "$search does not take \(unknown.quoted). It takes \(options.joined(separator: ", ")).")
        }
        guard let language = (search["$language"]?.nonNull ?? "english").string,
            let isCaseSensitive = (search["$caseSensitive"]?.nonNull ?? false).bool,
            let isDiacriticSensitive = (search["$diacriticSensitive"]?.nonNull ?? false).bool
        else {
            throw ParseError(
                .invalidJSON, "$language needs a string, and $caseSensitive and $diacriticSensitive true or false.")
        }
        let tokenizer = engine.tokenizer(
            language: language.lowercased(), isCaseSensitive: isCaseSensitive,
            isDiacriticSensitive: isDiacriticSensitive)
        guard let tokenizer else {
            throw ParseError(
                .invalidQuery, "Unknown $language \(language.quoted). Use none to match words as they are.")
        }
        return tokenizer
    }
}

extension TextSearch {
    /// A quoted phrase of the term, or what stands between two spaces.
    private struct Part {
        let text: String
        let isPhrase: Bool
        let isExcluded: Bool
    }

    /// A `-` excludes only at the start of a part, so "pre-war" is two wanted words. A quote that is not closed lasts to
    /// the end.
    private static func parts(of term: String) -> [Part] {
        var parts: [Part] = []
        var followsMinus = false
        for (position, section) in term.splitBytes(at: "\"").enumerated() {
            guard position.isMultiple(of: 2) else {
                parts.append(Part(text: section, isPhrase: true, isExcluded: followsMinus))
                continue
            }
            let words = section.split(omittingEmptySubsequences: false, whereSeparator: \.isWhitespace)
            parts += words.map { Part(text: String($0), isPhrase: false, isExcluded: $0.first == "-") }
            followsMinus = words.last == "-"
        }
        return parts
    }
}

/// What `$score` stands for in `order` and `keys`: the sum of the scores of a query's text searches.
struct TextScore: Sendable {
    static let name = "$score"

    private let searches: [(path: FieldPath, search: TextSearch)]

    init(of filter: Filter) throws(ParseError) {
        searches = Self.searches(in: filter)
        guard !searches.isEmpty else { throw ParseError(.invalidQuery, "$score needs a $text in where.") }
    }

    func value(for object: ParseObject) -> JSON {
        .number(searches.compactMap { $0.search.score(of: $0.path.values(in: object)) }.reduce(0, +))
    }

    private static func searches(in filter: Filter) -> [(path: FieldPath, search: TextSearch)] {
        switch filter {
        case .all(let filters), .any(let filters, _): filters.flatMap(searches(in:))
        case .field(let path, .containsText(let search), _): [(path, search)]
        default: []
        }
    }
}
