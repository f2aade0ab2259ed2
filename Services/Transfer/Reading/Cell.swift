import ParseCore

/// One cell of a sheet.
struct Cell {
    /// What programs and people write where they have no value.
    private static let placeholders: Set = [
        "null", "(null)", "<null>", "undefined", "(undefined)", "nil", "none", "n/a", "\\n", "-",
        "nan", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!",
    ]
    private static let looseBooleans: [String: JSON] = [
        "1": true, "0": false, "t": true, "f": false, "yes": true, "no": false,
    ]

    var text: String
    var isQuoted = false
    /// A password or a token can have slipped into any column of its sheet.
    var mayBeSecret = false

    /// Nil if no message may show the text.
    var excerpt: String? { mayBeSecret ? nil : text.excerpt }

    var isPlaceholder: Bool { text.utf8.count < 12 && Self.placeholders.contains(text.lowercased()) }

    /// The type as which it can be read with nothing lost: `1.10` and `007` are text.
    var evidentType: FieldType {
        if boolean != nil { return .boolean }
        if let number { return isSpelledAsProgramsDo(number) ? .number : .string }
        if let type = structure.flatMap(FieldType.init(of:)) { return type }
        return LooseTimestamp(text)?.hasZone == true ? .date : .string
    }

    /// `3,25` or `1.234,5` as JSON spells it. Nil for any other text, and for `1,234`, which has two readings.
    var withDecimalPoint: Cell? {
        let parts = text.splitBytes(at: ",")
        guard parts.count == 2, parts[1].utf8.allSatisfy(\.isDigit) else { return nil }
        let groups = parts[0].split(omittingEmptySubsequences: false) { $0 == "." || $0.isWhitespace }
        guard groups.dropFirst().allSatisfy({ $0.count == 3 }) else { return nil }
        let mayGroupThousands = parts[1].count == 3 && (1..<1000).contains(Int(parts[0])?.magnitude ?? 0)
        let cell = Cell(text: groups.joined() + "." + parts[1])
        return mayGroupThousands || cell.number == nil ? nil : cell
    }

    /// Whether it is a number such as `1.200`, which is a whole number where the comma is the decimal sign.
    var mayHaveThousandsPoint: Bool {
        let parts = text.trimmed.splitBytes(at: ".")
        return number != nil && parts.count == 2 && parts[1].utf8.count == 3 && parts[1].utf8.allSatisfy(\.isDigit)
            && (1..<1000).contains(Int(parts[0])?.magnitude ?? 0)
    }

    var hasDecimalPoint: Bool { text.contains(".") && number != nil && !mayHaveThousandsPoint }

    func value(as type: FieldType, field: String, warn: (String) -> Void) throws(ParseError) -> JSON {
        let (value, expected): (JSON?, String) =
            switch type {
            case .string: (.string(text), "text")
            case .number where isRoundedInteger: (nil, "a whole number that fits in 64 bits")
            case .number: (number ?? withDecimalPoint?.number, "a number such as 12.5")
            case .boolean: (boolean ?? Self.looseBooleans[text.lowercased()], "true or false")
            case .date where mayBeSecret && LooseTimestamp(structure?.dateText ?? text) == nil:
                (nil, "a time such as 2031-04-05T06:07:08Z")
            case .date:
                (JSON(date: try Timestamp(spelled: structure?.dateText ?? text, field: field, warn: warn)), "a time")
            case .pointer(let target):
                (structure ?? JSON(mongoPointer: text) ?? JSON(pointerTo: text, in: target), "an id")
            case .array where field == "channels":
                (structure ?? names, #"names with commas between them, or a JSON array such as ["a","b"]"#)
            case .array: (structure, #"a JSON array such as ["a","b"]"#)
            case .relation: (nil, "left out, since a relation's members are no part of a row")
            case .object, .geoPoint, .bytes, .polygon, .file, .acl: (structure, "JSON of type \(type)")
            }
        guard let value else { throw mismatch(in: field, expected: expected) }
        if field == "channels" { try checkChannels(value.array ?? [], warn: warn) }
        return value
    }

    private func mismatch(in field: String, expected: String) -> ParseError {
        let found = excerpt.map { ", not \($0)" } ?? ""
        return .badRow("\(field) must be \(expected)\(found).")
    }

    private func checkChannels(_ channels: [JSON], warn: (String) -> Void) throws(ParseError) {
        guard channels.allSatisfy({ $0.string != nil }) else {
            throw mismatch(in: "channels", expected: "names")
        }
        guard structure == nil, channels.contains(where: { $0.string?.contains(where: " /'".contains) == true })
        else { return }
        warn("A name in channels has a space, a slash or a quote, and is taken as one channel. Commas separate names.")
    }

    private var boolean: JSON? { Bool(text.lowercased()).map(JSON.bool) }
    private var number: JSON? { JSON(number: text.trimmed) }
    private var isRoundedInteger: Bool {
        guard let number, text.utf8.allSatisfy({ $0.isDigit || $0 == UInt8(ascii: "-") }) else { return false }
        let zero = UInt8(ascii: "0")
        return !Self.digits(of: text).reversed().drop { $0 == zero }
            .elementsEqual(Self.digits(of: number.text).reversed().drop { $0 == zero })
    }

    /// They differ in when they use an exponent, but all give it a sign, and write no needless digit.
    private func isSpelledAsProgramsDo(_ number: JSON) -> Bool {
        let hasBareExponent = text.contains("e") && !text.contains("e+") && !text.contains("e-")
        return number.text == text
            || (!hasBareExponent && text == text.trimmed && !text.hasSuffix(".0")
                && Self.digits(of: text) == Self.digits(of: number.text))
    }

    /// Those before the exponent, without leading zeros.
    private static func digits(of number: String) -> [UInt8] {
        Array(number.utf8.prefix { !$0.isLetter }.filter(\.isDigit).drop { $0 == UInt8(ascii: "0") })
    }

    /// A list as people type it. Nil for one with brackets or quotes, which was meant as JSON.
    private var names: JSON? {
        guard !text.contains(where: "[]{}\"".contains) else { return nil }
        let names = text.split { ",;|，、".contains($0) || $0.isNewline }.map { JSON.string(String($0).trimmed) }
        var seen: Set<JSON> = [""]
        return .array(names.filter { seen.insert($0).inserted })
    }

    var structure: JSON? {
        text.hasPrefix("[") || text.hasPrefix("{")
            ? try? Limits().json(from: Array(text.utf8), subject: "The cell") : nil
    }
}

extension JSON {
    /// Reads a number as JSON spells it, so that a 64-bit integer stays exact.
    init?(number text: String) {
        guard let value = try? JSON(parsing: Array(text.utf8), maxValues: 1), value.number != nil else { return nil }
        self = value
    }
}
