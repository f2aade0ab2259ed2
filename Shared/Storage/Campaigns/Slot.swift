import ParseModel

/// One device's place in a campaign.
package struct Slot: Equatable, Sendable {
    /// The raw values are stored.
    package enum State: Int, Sendable {
        case pending
        /// Pending, but not to be tried before the campaign is resumed.
        case blocked
        case sent, failed, cancelled
    }

    package let installation: Int64
    package let deviceType: DeviceType
    /// The revision of the row that was last seen to match.
    package var revision: Int64
    package var state = State.pending
    /// When a pending slot is due, or when a settled one got its outcome.
    package var time = Timestamp.epoch
    /// Failures that were the device's own.
    package var attempts = 0
    /// Failures that were the gateway's. They lengthen the wait, but use no attempt.
    package var waits = 0
    /// How many credentials have turned the token down.
    package var credentialsTried = 0
    /// The number that this campaign has stored on the device's row, so that a retry does not raise it again.
    package var badge: Int?
    /// Why it failed or was cancelled, or what it last ran into.
    package var reason: String?

    package init(installation: Int64, deviceType: DeviceType, revision: Int64) {
        (self.installation, self.deviceType, self.revision) = (installation, deviceType, revision)
    }

    package mutating func settle(_ state: State, reason: String?, at time: Timestamp) {
        (self.state, self.reason, self.time) = (state, reason, time)
    }
}

/// Slots are stored as runs of variable-length integers, about five bytes for a device that needed one try.
extension [Slot] {
    private static let hasHistory: Int64 = 8

    var packed: [UInt8] {
        var output: [UInt8] = []
        output.reserveCapacity(count * 6 + 16)
        var previous = (key: Int64(0), time: Int64(0))
        for slot in self {
            let isPlain =
                slot.attempts + slot.waits + slot.credentialsTried == 0 && slot.badge == nil && slot.reason == nil
            output.appendVarint(slot.installation - previous.key)
            output.appendVarint(slot.time.milliseconds - previous.time)
            output.appendVarint(slot.revision)
            output.appendVarint(Int64(slot.deviceType.rawValue))
            output.appendVarint(Int64(slot.state.rawValue) + (isPlain ? 0 : Self.hasHistory))
            previous = (slot.installation, slot.time.milliseconds)
            guard !isPlain else { continue }
            for number in [
                slot.attempts, slot.waits, slot.credentialsTried, slot.badge ?? -1, slot.reason?.utf8.count ?? 0,
            ] {
                output.appendVarint(Int64(number))
            }
            output += (slot.reason ?? "").utf8
        }
        return output
    }

    init(packed bytes: [UInt8]) throws {
        self = []
        reserveCapacity(bytes.count / 5)
        var reader = VarintReader(rest: bytes[...])
        while !reader.rest.isEmpty {
            let key = try reader.next() &+ (last?.installation ?? 0)
            let time = try reader.next() &+ (last?.time.milliseconds ?? 0)
            let (revision, type, flags) = (try reader.next(), try reader.nextInt(), try reader.next())
            guard let deviceType = DeviceType(rawValue: type),
                let state = Slot.State(rawValue: Int(flags % Self.hasHistory))
            else { throw VarintReader.damage }
            var slot = Slot(installation: key, deviceType: deviceType, revision: revision)
            (slot.state, slot.time) = (state, Timestamp(milliseconds: time))
            if flags >= Self.hasHistory { try reader.readHistory(into: &slot) }
            append(slot)
        }
    }
}

extension [UInt8] {
    /// Zigzag, so that small negative numbers are short too; then seven bits a byte.
    fileprivate mutating func appendVarint(_ number: Int64) {
        var bits = UInt64(bitPattern: (number << 1) ^ (number >> 63))
        while bits >= 0x80 {
            append(UInt8(truncatingIfNeeded: bits) | 0x80)
            bits >>= 7
        }
        append(UInt8(bits))
    }
}

private struct VarintReader {
    static let damage = StorageError(.failed, "A stored chunk is damaged.")

    var rest: ArraySlice<UInt8>

    mutating func next() throws -> Int64 {
        var (bits, shift): (UInt64, UInt64) = (0, 0)
        while let byte = rest.popFirst() {
            bits |= UInt64(byte & 0x7F) << shift
            if byte < 0x80 { return Int64(bits >> 1) ^ -Int64(bits & 1) }
            shift += 7
        }
        throw Self.damage
    }

    mutating func nextInt() throws -> Int { Int(clamping: try next()) }

    mutating func readHistory(into slot: inout Slot) throws {
        (slot.attempts, slot.waits, slot.credentialsTried) = (try nextInt(), try nextInt(), try nextInt())
        let (badge, reasonLength) = (try nextInt(), try nextInt())
        guard (0...rest.count).contains(reasonLength) else { throw Self.damage }
        slot.badge = badge < 0 ? nil : badge
        slot.reason = reasonLength == 0 ? nil : String(decoding: rest.prefix(reasonLength), as: UTF8.self)
        rest = rest.dropFirst(reasonLength)
    }
}
