import Glibc
import ParseCore

/// Bytes that sort as the values which they stand for do.
///
/// A value is a tag for its type and then its content. No value's bytes start with another's, so several can be joined,
/// and inverting the bits of one reverses its order. This is a stored format.
struct IndexKey: Hashable, Comparable, Sendable {
    /// Null comes first, as in `Ordering`. The values of one column have one type otherwise.
    enum Tag: UInt8 {
        case null = 1
        case number, string, pointer, place, other, bool, date
    }

    /// A longer text is cut here, because PostgreSQL limits the size of an index entry.
    private static let maxTextBytes = 256
    private static let endOfText: UInt8 = 0
    private static let endOfCutText: UInt8 = 0xFF

    private(set) var bytes: [UInt8]

    init(bytes: [UInt8] = []) { self.bytes = bytes }

    init(tag: Tag) { bytes = [tag.rawValue] }

    /// Values for which `isSearchable` does not hold all get the same key.
    init(_ value: JSON) {
        switch value {
        case .null:
            self.init(tag: .null)
        case .bool(let isTrue):
            self.init(bytes: [Tag.bool.rawValue, isTrue ? 1 : 0])
        case .number(let number):
            self.init(nearest: number, remainder: 0)
        case .largeInteger(let integer):
            let exact =
                switch integer {
                case .negative(let value): Int128(value)
                case .nonNegative(let value): Int128(value)
                }
            self.init(nearest: integer.nearestDouble, remainder: Int16(clamping: exact - Int128(integer.nearestDouble)))
        case .string(let text):
            self.init(tag: .string, text: text)
        case .array, .object:
            if let pointer = value.pointer {
                self.init(tag: .pointer, text: "\(pointer.className)$\(pointer.objectId)")
            } else if let date = value.date {
                self.init(date)
            } else {
                self.init(tag: .other)
            }
        }
    }

    init(_ time: Timestamp) {
        self.init(tag: .date)
        append(UInt64(bitPattern: time.milliseconds) ^ 1 << 63)
    }

    init(place code: UInt128) {
        self.init(tag: .place)
        append(code, byteCount: Cell.codeBytes)
    }

    /// The end of every entry, which makes it unique.
    init(rowKey: Int64) {
        self.init()
        append(UInt64(bitPattern: rowKey))
    }

    /// What the keys of all strings with that prefix start with.
    init(stringsStartingWith prefix: String) {
        self.init(tag: .string, text: prefix)
        bytes.removeLast()
    }

    private init(tag: Tag, text: String) {
        self.init(tag: tag)
        bytes.reserveCapacity(min(text.utf8.count, Self.maxTextBytes) + 2)
        // No byte of UTF-8 is above 0xF4, so adding one frees both the lowest and the highest byte to end a text.
        for byte in text.utf8.prefix(Self.maxTextBytes) { bytes.append(byte + 1) }
        bytes.append(text.utf8.count > Self.maxTextBytes ? Self.endOfCutText : Self.endOfText)
    }

    /// - Parameter remainder: How far a 64-bit integer lies from the nearest `Double`.
    private init(nearest: Double, remainder: Int16) {
        self.init(tag: .number)
        let bits = nearest == 0 ? 0 : nearest.bitPattern
        append(nearest < 0 ? ~bits : bits | 1 << 63)
        if abs(nearest) >= 0x1p53 { append(UInt16(bitPattern: remainder) ^ 1 << 15) }
    }

    /// Whether all values that equal this one have its key, and few others do.
    static func isSearchable(_ value: JSON) -> Bool {
        value.array == nil && (value.object == nil || value.typeName == "Pointer" || value.typeName == "Date")
    }

    /// Whether it is the key of one string that has been cut, and so is shared by others that differ further on.
    var isCut: Bool { bytes.first == Tag.string.rawValue && bytes.last == Self.endOfCutText }

    /// The lowest key above all those that start with this one.
    var upperBound: IndexKey {
        guard let last = bytes.lastIndex(where: { $0 != 0xFF }) else { return IndexKey(bytes: [0xFF]) }
        return IndexKey(bytes: Array(bytes[..<last]) + [bytes[last] + 1])
    }

    /// The lowest key above this one.
    var next: IndexKey { IndexKey(bytes: bytes + [0]) }

    func inverted(if isInverted: Bool) -> IndexKey { isInverted ? IndexKey(bytes: bytes.map { ~$0 }) : self }

    func droppingFirst(_ count: Int) -> IndexKey { IndexKey(bytes: Array(bytes.dropFirst(count))) }

    /// The key of the row that an entry stands for.
    func rowKey(isInverted: Bool) -> Int64 {
        let bits = bytes.suffix(8).reduce(UInt64(0)) { $0 << 8 | UInt64($1) }
        return Int64(bitPattern: isInverted ? ~bits : bits)
    }

    /// The code of the place that follows the first `offset` bytes.
    func placeCode(after offset: Int) -> UInt128 {
        bytes.dropFirst(offset + 1).prefix(Cell.codeBytes).reduce(UInt128(0)) { $0 << 8 | UInt128($1) }
    }

    /// Whether it sorts after every key that starts with `prefix`.
    func isPast(_ prefix: IndexKey) -> Bool { compareCommonLength(with: prefix) > 0 }

    static func < (left: IndexKey, right: IndexKey) -> Bool {
        let order = left.compareCommonLength(with: right)
        return order == 0 ? left.bytes.count < right.bytes.count : order < 0
    }

    static func + (left: IndexKey, right: IndexKey) -> IndexKey { IndexKey(bytes: left.bytes + right.bytes) }

    static func += (left: inout IndexKey, right: IndexKey) { left.bytes += right.bytes }

    private func compareCommonLength(with other: IndexKey) -> Int32 {
        memcmp(bytes, other.bytes, min(bytes.count, other.bytes.count))
    }

    private mutating func append<Bits: FixedWidthInteger & BitwiseCopyable>(
        _ bits: Bits, byteCount: Int = Bits.bitWidth / 8
    ) {
        withUnsafeBytes(of: bits.bigEndian) { bytes += $0.suffix(byteCount) }
    }
}

extension IndexKey: SQLBindable { var sqlValue: SQLValue { .bytes(bytes) } }
