import Glibc
import ParseCore

/// A part of the Earth outside of which no place meets a condition.
struct Region: Sendable {
    private enum Shape: Sendable {
        case circle(center: Cell.Position, maxHaversine: Double)
        /// Its range along the Earth's axis, and how far its longitudes reach from that of `center`, in radians.
        case box(heights: ClosedRange<Double>, halfWidth: Double)
    }

    /// Against rounding, in radians.
    private static let margin = 1e-9

    let center: GeoPoint
    private let shape: Shape

    /// Nil unless the condition is about places.
    init?(_ condition: Condition) {
        switch condition {
        case .near(let center, let radians, _):
            let halfChord = sin(min(radians, .pi) / 2) + Self.margin
            self.init(center: center, shape: .circle(center: center.position, maxHaversine: halfChord * halfChord))
        case .inBox(let corner, let opposite):
            self.init(enclosing: [corner, opposite])
        case .inPolygon(let polygon):
            self.init(enclosing: polygon.ring)
        default:
            return nil
        }
    }

    private init(center: GeoPoint, shape: Shape) {
        self.center = center
        self.shape = shape
    }

    private init?(enclosing points: [GeoPoint]) {
        let latitudes = points.map(\.latitude)
        let longitudes = points.map(\.longitude)
        guard let south = latitudes.min(), let north = latitudes.max(), let west = longitudes.min(),
            let east = longitudes.max(),
            let center = GeoPoint(latitude: (south + north) / 2, longitude: (west + east) / 2)
        else { return nil }
        let heights = [south, north].map { sin($0 * .pi / 180) }.sorted()
        self.init(center: center, shape: .box(heights: heights[0]...heights[1], halfWidth: (east - west) * .pi / 360))
    }

    var isWholeEarth: Bool { if case .circle(_, let maxHaversine) = shape { maxHaversine >= 1 } else { false } }

    /// False only if no place in the cell is in the region.
    func mayMeet(_ cell: Cell) -> Bool {
        switch shape {
        case .circle(let center, let maxHaversine):
            return cell.minHaversine(from: center) <= maxHaversine
        case .box(let heights, let halfWidth):
            guard heights.overlaps(cell.low.z...cell.high.z) else { return false }
            // Seen along the axis, the cell is a square. The circle around that spans some longitudes, or all.
            let middle = (cell.low + cell.high) / 2
            let radius = hypot(cell.high.x - middle.x, cell.high.y - middle.y)
            let distance = hypot(middle.x, middle.y)
            guard distance > radius else { return true }
            let angle = abs(remainder(atan2(middle.y, middle.x) - center.longitude * .pi / 180, 2 * .pi))
            return angle <= halfWidth + asin(radius / distance) + Self.margin
        }
    }
}
