import ParseCore
import TestSupport

/// Seeded rows and queries for ordered indexes, with the values at which an encoding or a walk could go wrong.
struct RandomIndexedData {
    /// Declared before there are rows.
    static let firstChange: JSONObject = [
        "fields": [
            "score": ["type": "Number"], "name": ["type": "String"], "due": ["type": "Date"],
            "done": ["type": "Boolean"], "tags": ["type": "Array"], "sizes": ["type": "Array"],
            "place": ["type": "GeoPoint"], "owner": ["type": "Pointer", "targetClass": "_User"],
        ],
        "indexes": [
            "score": ["score": 1], "nameAndScore": ["name": -1, "score": 1], "tagsAndDue": ["tags": 1, "due": -1],
            "arrays": ["sizes": 1, "tags": 1],
        ],
    ]
    /// Built over rows.
    static let secondChange: JSONObject = [
        "indexes": [
            "updated": ["updatedAt": 1], "due": ["due": -1], "place": ["place": "2dsphere"],
            "doneAndPlace": ["done": 1, "place": "2dsphere"], "doneAndName": ["done": -1, "name": 1],
            "ownerAndTime": ["owner": 1, "createdAt": -1],
        ]
    ]

    private static let long = String(repeating: "x", count: 256)
    private static let names = [
        "", "a", "ab", "b", "a\0", "a\0b", "\u{E9}", "e\u{301}", "\u{10FFFF}", long, long + "1", long + "2",
        long + "12",
        String(long.dropLast()), String(long.dropLast()) + "\u{E9}",
    ]
    private static let scores: [JSON] = [
        0, -0.0, 1, 1.5, -1, -1.5, 9, 10, 1e21, -1e21, 1e-300, JSON(1 << 53), JSON(1 << 53 + 1), JSON(1 << 53 + 2),
        JSON(-(1 << 53) - 1), JSON(Int64.max), JSON(Int64.max - 1), JSON(Int64.min), JSON(Int64.min + 1),
        JSON(UInt64.max), .number(0x1p64),
    ]
    private static let landmarks: [(latitude: Double, longitude: Double)] = [
        (90, 0), (-90, 77), (0, 180), (10, -180), (0, 0), (51.5, -0.1),
    ]
    private static let fields = ["score", "name", "due", "done", "tags", "sizes", "place", "owner"]

    private var random: SeededRandom
    private var rowCount = 0

    init(seed: UInt64) { random = SeededRandom(seed: seed) }

    mutating func number(below limit: Int) -> Int { random.number(below: limit) }

    mutating func time() -> Timestamp { Timestamp(milliseconds: Int64(number(below: 40) - 10)) }

    mutating func row() -> ParseObject {
        rowCount += 1
        return ParseObject(objectId: "row\(rowCount)", createdAt: time(), updatedAt: time(), fields: rowFields())
    }

    mutating func rowFields() -> JSONObject {
        var fields: JSONObject = ["isHidden": .bool(number(below: 4) == 0)]
        for field in Self.fields where number(below: 10) > 0 {
            let isArray = field == "tags" || field == "sizes"
            fields[field] = isArray ? .array((0..<number(below: 4)).map { _ in value(of: field) }) : value(of: field)
        }
        // These have more combinations than a row gets entries for.
        if number(below: 100) == 0 {
            fields["tags"] = .array((0..<40).map { JSON($0) })
            fields["sizes"] = fields["tags"]
        }
        return fields
    }

    mutating func order() -> JSON {
        pick([
            "", "", "", "", "createdAt", "-createdAt", "-createdAt", "objectId", "-objectId", "score", "-score", "name",
            "-name", "-name,score", "name,-score", "name,score", "due", "-due", "updatedAt,objectId", "-updatedAt",
            "tags", "-done,name", "owner", "-createdAt,score",
        ])
    }

    mutating func constraints(depth: Int = 2) -> JSON {
        let pairs = [
            ["name", "score"], ["tags", "due"], ["sizes", "tags"], ["done", "place"], ["owner", "createdAt"],
        ]
        switch number(below: depth > 0 ? 10 : 6) {
        case 0, 1:
            let pair = pick(pairs + [["done", "name"]])
            return [pair[0]: equality(on: pair[0]), pair[1]: condition(on: pair[1])]
        case 2:
            return ["place": condition(on: "place")]
        case 3, 4, 5:
            let field = pick(Self.fields + ["createdAt", "updatedAt", "objectId"])
            return [field: condition(on: field)]
        case 6:
            return number(below: 2) == 0 ? [:] : ["$or": [["owner": equality(on: "owner")], ["owner": owner()]]]
        default:
            let parts: JSON = [constraints(depth: depth - 1), constraints(depth: depth - 1)]
            return [pick(["$or", "$or", "$or", "$and", "$and", "$nor"]): parts]
        }
    }

    mutating func nearest() -> JSON { ["place": ["$nearSphere": place()]] }

    private mutating func equality(on field: String) -> JSON {
        ["$in": .array((0..<pick([0, 1, 1, 1, 2, 5])).map { _ in value(of: field) })]
    }

    private mutating func condition(on field: String) -> JSON {
        if field == "place" { return region() }
        switch number(below: 6) {
        case 0, 1: return equality(on: field)
        case 2: return [pick(["$lt", "$lte", "$gt", "$gte", "$ne"]): value(of: field)]
        case 3 where field == "name" || field == "tags": return ["$regex": "^\\Q\(pick(Self.names))\\E"]
        default: return [pick(["$gt", "$gte"]): value(of: field), pick(["$lt", "$lte"]): value(of: field)]
        }
    }

    private mutating func region() -> JSON {
        let radians = JSON.number(pick([0, 1e-9, 1e-4, 0.02, 0.5, 3, 4]))
        switch number(below: 6) {
        case 0: return ["$nearSphere": place()]
        case 1: return ["$nearSphere": place(), "$maxDistanceInRadians": radians]
        case 2: return ["$geoWithin": ["$centerSphere": [place(), radians]]]
        case 3: return ["$geoWithin": ["$polygon": [place(), place(), place(), place()]]]
        default: return ["$within": ["$box": [place(), place()]]]
        }
    }

    private mutating func value(of field: String) -> JSON {
        guard number(below: 25) > 0 else { return .null }
        return switch field {
        case "score": pick(Self.scores)
        case "name": .string(pick(Self.names))
        case "done": .bool(number(below: 2) == 0)
        case "tags": pick([.string(pick(Self.names)), JSON(number(below: 4)), pick([true, ["a"], ["k": 1], owner()])])
        case "sizes": JSON(number(below: 6))
        case "place": place()
        case "owner": owner()
        case "objectId": "row\(number(below: rowCount))"
        default: JSON(date: time())
        }
    }

    private mutating func owner() -> JSON { JSON(pointerTo: "user\(number(below: 12))", in: "_User") }

    /// At a landmark, or anywhere from a millimetre to a continent away from one.
    private mutating func place() -> JSON {
        let landmark = number(below: 3) == 0 ? Self.landmarks[5] : pick(Self.landmarks)
        let spread: Double = pick([0, 0, 1e-8, 0.01, 2, 60])
        let latitude = landmark.latitude + spread * Double(number(below: 2001) - 1000) / 1000
        var longitude = landmark.longitude + spread * Double(number(below: 2001) - 1000) / 1000
        if abs(longitude) > 180 { longitude += longitude > 0 ? -360 : 360 }
        return [
            "__type": "GeoPoint", "latitude": .number(min(max(latitude, -90), 90)), "longitude": .number(longitude),
        ]
    }

    private mutating func pick<Value>(_ values: [Value]) -> Value { values[number(below: values.count)] }
}
