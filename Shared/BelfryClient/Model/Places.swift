/// A place on Earth.
public struct GeoPoint: Codable, Hashable, Sendable {
    private enum CodingKeys: String, CodingKey {
        case type = "__type"
        case latitude, longitude
    }

    private var type = "GeoPoint"
    /// Degrees north, from -90 to 90.
    public var latitude: Double
    /// Degrees east, from -180 to 180.
    public var longitude: Double

    /// Makes a point. A save or a query refuses one that is out of range.
    public init(latitude: Double, longitude: Double) {
        self.latitude = latitude
        self.longitude = longitude
    }
}

/// An area on Earth.
public struct Polygon: Codable, Hashable, Sendable {
    private enum CodingKeys: String, CodingKey {
        case type = "__type"
        case coordinates
    }

    private var type = "Polygon"
    private let coordinates: [[Double]]

    /// Makes an area with three corners or more.
    public init(_ corners: [GeoPoint]) { coordinates = corners.map { [$0.latitude, $0.longitude] } }

    /// The corners. Once it has been saved, the first is repeated at the end.
    public var corners: [GeoPoint] {
        coordinates.filter { $0.count == 2 }.map { GeoPoint(latitude: $0[0], longitude: $0[1]) }
    }
}
