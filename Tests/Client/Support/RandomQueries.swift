import BelfryClient
import Foundation
import TestSupport

/// A class with a field of every kind.
struct Book: Model {
    struct Cover: Codable {
        var width: Int?
        var colours: [String]?
    }

    var serial: Int
    var price: Double?
    var isbn: Int64?
    var title: String?
    var isLent: Bool?
    var due: Date?
    var words: [String]?
    var scores: [Int?]?
    var place: GeoPoint?
    var region: Polygon?
    var cover: Cover?
    var shelf: Pointer<Shelf>?
    var earlierShelves: [Pointer<Shelf>]?
    var wantedOn = Relation<Shelf>()
}

struct Shelf: Model {
    var serial: Int
    var title: String?
    var price: Double?
    var picks = Relation<Book>()
}

/// A find on `Book`, in the words of the REST API.
struct RandomQuery {
    var constraints: String
    var order: [String]
    var skip: Int
    var limit: Int
    var includes: Bool

    var readsOtherRows: Bool { ["\"where\"", "$relatedTo", "wantedOn"].contains(where: constraints.contains) }

    var typed: Query<Book> {
        var query = Query<Book>().filter { _ in Constraint(json: constraints) }.skip(skip).limit(limit)
        for key in order {
            query = query.order(by: { $0[String(key.trimmingPrefix("-")), as: Int.self] }, descending: key.first == "-")
        }
        return includes ? query.include(\.shelf).include(\.earlierShelves) : query
    }

    var body: String {
        """
        {"_method":"GET","where":\(constraints),"order":"\(order.joined(separator: ","))","skip":\(skip),\
        "limit":\(limit),"count":1,"include":"\(includes ? "shelf,earlierShelves" : "")"}
        """
    }
}

/// Makes rows and queries from few enough values that they often meet, and often tie.
struct RandomLibrary {
    private static let titles = [
        "", "a", "ab", "Ab", "abc", "b", "b\nc", "\u{E9}", "e\u{301}", "1.9", "1.10", "😀", "\u{FF5E}",
    ]
    private static let prices = [-1.5, 0, 1, 2, 2.5, 10]
    private static let isbns: [Int64] = [.min, 1 << 53, 1 << 53 + 1, 1 << 53 + 2, .max - 1, .max]
    private static let years = [1969, 2001, 2020, 2100]

    var random: SeededRandom
    /// The objectIds that queries can name.
    var shelfIDs: [String] = []
    var bookIDs: [String] = []

    mutating func chance(_ percent: Int) -> Bool { random.number(below: 100) < percent }

    // MARK: Rows

    mutating func book(_ serial: Int, shelves: [Pointer<Shelf>]) -> Book {
        var book = Book(serial: serial)
        book.price = maybe { $0.random.pick(Self.prices) }
        book.isbn = maybe { $0.random.pick(Self.isbns) }
        book.title = maybe { $0.random.pick(Self.titles) }
        book.isLent = maybe { $0.chance(50) }
        book.due = maybe { try? Date("\($0.random.pick(Self.years))-01-01T00:00:00Z", strategy: .iso8601) } ?? nil
        book.words = maybe { $0.some { $0.random.pick(Self.titles) } }
        book.scores = maybe { $0.some { $0.maybe { $0.random.number(below: 4) } } }
        book.place = maybe { $0.place() }
        book.region = maybe { library in
            let corner = library.place()
            let east = GeoPoint(latitude: corner.latitude, longitude: corner.longitude + 4)
            return Polygon([corner, east, GeoPoint(latitude: corner.latitude + 4, longitude: corner.longitude)])
        }
        book.cover = maybe { library in
            Book.Cover(
                width: library.maybe { $0.random.number(below: 4) },
                colours: library.maybe { $0.some { $0.random.pick(Self.titles) } })
        }
        book.shelf = maybe { $0.random.pick(shelves) }
        book.earlierShelves = maybe { $0.some { $0.random.pick(shelves) } }
        for shelf in some({ $0.random.pick(shelves) }) { book.wantedOn.add(shelf) }
        return book
    }

    mutating func shelf(_ serial: Int) -> Shelf {
        Shelf(
            serial: serial, title: maybe { $0.random.pick(Self.titles) }, price: maybe { $0.random.pick(Self.prices) })
    }

    /// Anyone may write, so that no change is refused.
    mutating func acl(for user: String) -> ACL? {
        let readers: [ACL.Grantee] = [.everyone, .user(user), .role("Held"), .user("another"), .role("NotHeld")]
        return chance(40) ? nil : ACL(readers: [random.pick(readers)], writers: [.everyone])
    }

    private mutating func maybe<Value>(_ make: (inout Self) -> Value) -> Value? { chance(80) ? make(&self) : nil }

    private mutating func some<Value>(_ make: (inout Self) -> Value) -> [Value] {
        (0..<random.number(below: 4)).map { _ in make(&self) }
    }

    private mutating func place() -> GeoPoint {
        GeoPoint(latitude: Double(random.number(below: 5)), longitude: Double(random.number(below: 5)))
    }

    // MARK: Queries

    mutating func query() -> RandomQuery {
        let keys = ["price", "isbn", "title", "isLent", "due", "words", "scores", "cover.width", "serial", "createdAt"]
        let order = keys.shuffled(using: &random).prefix(random.number(below: 3)).map { chance(50) ? "-" + $0 : $0 }
        let constraints = chance(10) ? nearest() : constraints(depth: 2)
        // Without an order, the server gives the rows of an area in that of its index.
        let needsOrder = order.isEmpty && ["$within", "$geoWithin"].contains(where: constraints.contains)
        return RandomQuery(
            constraints: constraints, order: needsOrder ? ["serial"] : order,
            skip: chance(30) ? random.number(below: 5) : 0, limit: chance(40) ? random.number(below: 8) : 100,
            includes: chance(40))
    }

    private mutating func constraints(depth: Int) -> String {
        guard depth > 0, chance(35) else { return chance(5) ? "{}" : clause() }
        let parts = (0...random.number(below: 3)).map { _ in constraints(depth: depth - 1) }
        return #"{"\#(random.pick(["$and", "$and", "$or", "$nor"]))":[\#(parts.joined(separator: ","))]}"#
    }

    private mutating func clause() -> String {
        switch random.number(below: 20) {
        case 0, 1: return #"{"\#(random.pick(["title", "words"]))":\#(pattern())}"#
        case 2: return #"{"title":{"$version":{"\#(random.pick(["$gte", "$lt"]))":"1.10"}}}"#
        case 3: return #"{"due":{"\#(random.pick(["$gt", "$lt"]))":{"$relativeTime":"2 days ago"}}}"#
        case 4, 5: return area()
        case 6, 7:
            let field = random.pick(["shelf", "earlierShelves", "wantedOn"])
            return #"{"\#(field)":{"\#(random.pick(["$inQuery", "$notInQuery"]))":\#(subquery())}}"#
        case 8:
            let key = random.pick(["title", "price"])
            let name = random.pick(["$select", "$dontSelect"])
            return #"{"\#(key)":{"\#(name)":{"key":"\#(key)","query":\#(subquery())}}}"#
        case 9: return #"{"$relatedTo":{"object":\#(value(for: "shelf")),"key":"picks"}}"#
        case 10: return #"{"wantedOn":{"\#(random.pick(["$in", "$nin"]))":[\#(value(for: "shelf"))]}}"#
        default:
            let fields = ["price", "isbn", "title", "isLent", "due", "words", "scores", "cover.width", "cover.colours"]
            return comparison(on: random.pick(fields + ["shelf", "earlierShelves", "objectId", "scores.0"]))
        }
    }

    private mutating func comparison(on field: String) -> String {
        let hasOrder = !["isLent", "shelf", "earlierShelves", "objectId"].contains(field)
        let isList = ["words", "scores", "cover.colours", "earlierShelves"].contains(field)
        let names =
            ["$eq", "$ne", "$in", "$nin", "$exists"] + (hasOrder ? ["$lt", "$lte", "$gt", "$gte"] : [])
            + (isList ? ["$all", "$containedBy"] : [])
        if chance(15) { return #"{"\#(field)":\#(value(for: field))}"# }
        let operators = names.shuffled(using: &random).prefix(chance(70) ? 1 : 2).map { name in
            switch name {
            case "$exists": #""$exists":\#(chance(50))"#
            case "$eq", "$ne": #""\#(name)":\#(chance(20) ? "null" : value(for: field))"#
            case "$in", "$nin", "$all", "$containedBy":
                #""\#(name)":[\#(some { $0.value(for: field) }.joined(separator: ","))]"#
            default: #""\#(name)":\#(value(for: field))"#
            }
        }
        return #"{"\#(field)":{\#(operators.joined(separator: ","))}}"#
    }

    private mutating func value(for field: String) -> String {
        switch field {
        case "price": "\(random.pick(Self.prices))"
        case "isbn": "\(random.pick(Self.isbns))"
        case "isLent": "\(chance(50))"
        case "due": #"{"__type":"Date","iso":"\#(random.pick(Self.years))-01-01T00:00:00.000Z"}"#
        case "scores", "scores.0", "cover.width": "\(random.number(below: 4))"
        case "objectId": #""\#(random.pick(bookIDs))""#
        case "shelf", "earlierShelves":
            #"{"__type":"Pointer","className":"Shelf","objectId":"\#(random.pick(shelfIDs))"}"#
        default: #""\#(random.pick(Self.titles).replacing("\n", with: #"\n"#))""#
        }
    }

    private mutating func subquery() -> String {
        #"{"className":"Shelf","where":\#(comparison(on: random.pick(["title", "price"])))}"#
    }

    private mutating func pattern() -> String {
        let source = random.pick([
            "^a", #"^\\Qab\\E"#, "b$", "^c", "b.c", "^.$", "[0-9]{2}", "a b", "^(a|b)+$", "\u{C9}",
        ])
        return #"{"$regex":"\#(source)","$options":"\#(random.pick(["", "", "i", "m", "s", "x"]))"}"#
    }

    /// It lies between the rows' places, and at no equal distance from two.
    private mutating func point() -> String {
        #"{"__type":"GeoPoint","latitude":\#(random.number(below: 5)).3,"longitude":\#(random.number(below: 5)).1}"#
    }

    private mutating func nearest() -> String {
        #"{"place":{"$nearSphere":\#(point())\#(chance(50) ? #","$maxDistanceInKilometers":250"# : "")}}"#
    }

    private mutating func area() -> String {
        let origin = #"{"__type":"GeoPoint","latitude":-1,"longitude":-1}"#
        let north = #"{"__type":"GeoPoint","latitude":9,"longitude":-1}"#
        switch random.number(below: 4) {
        case 0: return #"{"place":{"$within":{"$box":[\#(origin),\#(point())]}}}"#
        case 1: return #"{"place":{"$geoWithin":{"$polygon":[\#(origin),\#(north),\#(point())]}}}"#
        case 2: return #"{"place":{"$geoWithin":{"$centerSphere":[\#(point()),0.04]}}}"#
        default: return #"{"region":{"$geoIntersects":{"$point":\#(point())}}}"#
        }
    }
}
