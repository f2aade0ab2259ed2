import Glibc
import ParseCore

/// A cube in the space around the Earth, which is taken as a ball of radius 1. Each cube is divided into eight.
///
/// A place is indexed by its **code**: the bits of its three coordinates, interleaved. So the places in one cell are one
/// range of the index. Unlike a grid of latitudes and longitudes, this has no poles and no date line.
struct Cell: Sendable {
    typealias Position = SIMD3<Double>

    static let codeBytes = 12
    static let world = Cell(corner: .zero, level: 0)

    /// The smallest cells are three millimetres wide.
    private static let maxLevel = 32
    /// The length of the edge of the smallest cells.
    private static let unit = 0x1p-31
    /// Cells are widened by this, so that no rounding puts a place outside its own.
    private static let margin = 1e-12

    /// Its lowest corner, in units from that of the world.
    private let corner: SIMD3<UInt64>
    private let level: Int

    private init(corner: SIMD3<UInt64>, level: Int) {
        self.corner = corner
        self.level = level
    }

    /// The smallest cell that holds the place.
    init(containing point: GeoPoint) {
        let units = (point.position + 1) / Self.unit
        let clamped = units.clamped(lowerBound: .zero, upperBound: Position(repeating: Double(UInt32.max)))
        self.init(corner: SIMD3(UInt64(clamped.x), UInt64(clamped.y), UInt64(clamped.z)), level: Self.maxLevel)
    }

    /// The smallest cell with that code.
    init(code: UInt128) {
        var x: UInt64 = 0
        var y: UInt64 = 0
        var z: UInt64 = 0
        for bit in 0..<Self.maxLevel {
            let digit = UInt64(truncatingIfNeeded: code >> (3 * bit))
            x |= (digit >> 2 & 1) << bit
            y |= (digit >> 1 & 1) << bit
            z |= (digit & 1) << bit
        }
        self.init(corner: SIMD3(x, y, z), level: Self.maxLevel)
    }

    var firstCode: UInt128 {
        var code: UInt128 = 0
        for bit in (0..<Self.maxLevel).reversed() {
            let x = corner.x >> bit & 1
            let y = corner.y >> bit & 1
            let z = corner.z >> bit & 1
            code = code << 3 | UInt128(x << 2 | y << 1 | z)
        }
        return code
    }

    var lastCode: UInt128 { firstCode + (UInt128(1) << (3 * (Self.maxLevel - level)) - 1) }
    var isSmallest: Bool { level == Self.maxLevel }
    var low: Position { Position(corner) * Self.unit - (1 + Self.margin) }
    var high: Position { Position(corner &+ width) * Self.unit - (1 - Self.margin) }

    /// Those of its eight parts through which the Earth's surface passes.
    var children: [Cell] {
        let parts = (UInt64(0)..<8).map { part in
            let offset = SIMD3<UInt64>(part >> 2, part >> 1 & 1, part & 1) &* (width / 2)
            return Cell(corner: corner &+ offset, level: level + 1)
        }
        return parts.filter(\.meetsSurface)
    }

    /// No place in the cell has a lower `GeoPoint.haversine` from there. That is a quarter of the square of the chord.
    func minHaversine(from position: Position) -> Double { squaredDistance(from: position) / 4 * (1 - Self.margin) }

    private var width: UInt64 { 1 << (Self.maxLevel - level) }

    private var meetsSurface: Bool {
        let farthest = pointwiseMax(-low, high)
        return squaredDistance(from: .zero) <= 1 && (farthest * farthest).sum() >= 1
    }

    private func squaredDistance(from position: Position) -> Double {
        let gap = position - position.clamped(lowerBound: low, upperBound: high)
        return (gap * gap).sum()
    }
}

extension GeoPoint {
    /// The z axis runs through the poles.
    var position: Cell.Position {
        let north = latitude * .pi / 180
        let east = longitude * .pi / 180
        return Cell.Position(cos(north) * cos(east), cos(north) * sin(east), sin(north))
    }
}
