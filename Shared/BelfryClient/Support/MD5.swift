import Foundation

/// MD5 (RFC 1321), by which Parse's protocol names a push's alert. Foundation has none, and it guards nothing here.
enum MD5 {
    private static let shifts: [[UInt32]] = [[7, 12, 17, 22], [5, 9, 14, 20], [4, 11, 16, 23], [6, 10, 15, 21]]
    private static let sines = (1...64).map { UInt32(abs(sin(Double($0))) * 0x1p32) }

    static func hex(of text: String) -> String {
        var bytes = Array(text.utf8) + [0x80]
        bytes += repeatElement(0, count: (120 - bytes.count % 64) % 64)
        bytes += littleEndianBytes(of: UInt64(text.utf8.count) * 8)
        var state: [UInt32] = [0x6745_2301, 0xEFCD_AB89, 0x98BA_DCFE, 0x1032_5476]
        for start in stride(from: 0, to: bytes.count, by: 64) {
            let words: [UInt32] = stride(from: start, to: start + 64, by: 4).map { offset in
                bytes[offset..<offset + 4].reversed().reduce(0) { $0 << 8 | UInt32($1) }
            }
            state = zip(state, mixing(words, into: state)).map { $0 &+ $1 }
        }
        return Data(state.flatMap { littleEndianBytes(of: $0) }).hex
    }

    private static func mixing(_ words: [UInt32], into state: [UInt32]) -> [UInt32] {
        (0..<64).reduce(state) { state, step in
            let b = state[1]
            let c = state[2]
            let d = state[3]
            let round: (bits: UInt32, word: Int) =
                switch step / 16 {
                case 0: (b & c | ~b & d, step)
                case 1: (d & b | ~d & c, 5 * step + 1)
                case 2: (b ^ c ^ d, 3 * step + 5)
                default: (c ^ (b | ~d), 7 * step)
                }
            let sum = state[0] &+ round.bits &+ sines[step] &+ words[round.word % 16]
            let shift = shifts[step / 16][step % 4]
            let rotated = sum << shift | sum >> (32 - shift)
            return [d, b &+ rotated, b, c]
        }
    }

    private static func littleEndianBytes(of number: some FixedWidthInteger) -> [UInt8] {
        withUnsafeBytes(of: number.littleEndian) { Array($0) }
    }
}

extension Data {
    var hex: String { map { ($0 < 16 ? "0" : "") + String($0, radix: 16) }.joined() }
}
