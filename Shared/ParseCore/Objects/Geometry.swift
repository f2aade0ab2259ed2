/// A place on the Earth, in degrees.
package struct GeoPoint: Equatable, Sendable {
    package let latitude: Double
    package let longitude: Double

    package init?(latitude: Double?, longitude: Double?) {
        guard let latitude, let longitude, abs(latitude) <= 90, abs(longitude) <= 180 else { return nil }
        self.latitude = latitude
        self.longitude = longitude
    }

    package init?(_ json: JSON) {
        guard json.typeName == "GeoPoint" else { return nil }
        self.init(latitude: json["latitude"]?.number, longitude: json["longitude"]?.number)
    }

    /// A point in a query: a GeoPoint, or a raw pair, which there has the longitude first.
    init?(operand json: JSON) {
        guard let pair = json.array, pair.count == 2 else {
            self.init(json)
            return
        }
        self.init(latitude: pair[1].number, longitude: pair[0].number)
    }

    var json: JSON { ["__type": "GeoPoint", "latitude": .number(latitude), "longitude": .number(longitude)] }

    /// Whether the great-circle distance from `center` is at most that angle.
    func lies(within radians: Double, of center: GeoPoint) -> Bool {
        radians >= .pi || center.haversine(to: self) <= Self.haversine(of: radians)
    }

    /// The haversine of the great-circle distance. It grows with the distance, from 0 to 1, so it can stand in for the
    /// distance in any comparison.
    func haversine(to other: GeoPoint) -> Double {
        let perDegree = Double.pi / 180
        let north = Self.haversine(of: (other.latitude - latitude) * perDegree)
        let east = Self.haversine(of: (other.longitude - longitude) * perDegree)
        let cosines = Self.sine(of: (90 - latitude) * perDegree) * Self.sine(of: (90 - other.latitude) * perDegree)
        return north + cosines * east
    }

    private static func haversine(of radians: Double) -> Double {
        let sine = sine(of: abs(radians) / 2)
        return sine * sine
    }

    /// The sine of an angle from 0 to π, by its Taylor series, which has a `Double`'s precision after eleven terms.
    /// Swift's standard library has no sine, and this module uses no C library.
    private static func sine(of radians: Double) -> Double {
        let angle = min(radians, .pi - radians)
        var factor = 1.0
        for power in stride(from: 21.0, to: 1, by: -2) { factor = 1 - factor * angle * angle / (power * (power - 1)) }
        return angle * factor
    }

    func liesInBox(_ corner: GeoPoint, _ opposite: GeoPoint) -> Bool {
        (min(corner.latitude, opposite.latitude)...max(corner.latitude, opposite.latitude)).contains(latitude)
            && (min(corner.longitude, opposite.longitude)...max(corner.longitude, opposite.longitude)).contains(
                longitude)
    }
}

/// An area bounded by a closed ring of points. Latitude and longitude are treated as coordinates on a plane.
package struct Polygon: Sendable {
    package let ring: [GeoPoint]

    init?(corners: [GeoPoint?]) {
        let points = corners.compactMap { $0 }
        guard points.count == corners.count, let first = points.first else { return nil }
        ring = points.last == first ? points : points + [first]
        guard ring.count > 3 else { return nil }
    }

    /// A stored Polygon value, whose pairs have the latitude first.
    init?(_ json: JSON) {
        guard json.typeName == "Polygon", let pairs = json["coordinates"]?.array else { return nil }
        self.init(corners: pairs.map { GeoPoint(operand: $0.array.map { .array($0.reversed()) } ?? $0) })
    }

    var json: JSON {
        ["__type": "Polygon", "coordinates": .array(ring.map { [.number($0.latitude), .number($0.longitude)] })]
    }

    /// True on an edge too. Inside, a ray to the east crosses an odd number of edges.
    func contains(_ point: GeoPoint) -> Bool {
        var isInside = false
        for (from, to) in zip(ring, ring.dropFirst()) {
            let side =
                (to.longitude - from.longitude) * (point.latitude - from.latitude)
                - (to.latitude - from.latitude) * (point.longitude - from.longitude)
            if side == 0, point.liesInBox(from, to) { return true }
            let spansLatitude = (from.latitude > point.latitude) != (to.latitude > point.latitude)
            if spansLatitude, (side > 0) == (to.latitude > from.latitude) { isInside.toggle() }
        }
        return isInside
    }
}
