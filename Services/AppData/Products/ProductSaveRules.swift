import Objects
import ParseAPI
import ParseCore
import Storage

/// A write to `_Product`. A product has all that a store's page shows, and its `downloadName` follows its `download`.
struct ProductSaveRules: SaveRules {
    private static let requiredFields = ["productIdentifier", "title", "subtitle", "order", "icon"]

    private let plain: PlainSaveRules

    init(body: JSONObject, _ request: ParseRequest) throws(ParseError) {
        var body = body
        if let download = body["download"] {
            body["downloadName"] = download["name"]?.string.map(JSON.string) ?? ["__op": "Delete"]
        }
        plain = try PlainSaveRules(to: .product, request, body: body)
    }

    var update: Update { plain.update }
    var workCost: Int { plain.workCost }

    func replacingBody(with body: JSONObject, isUpdate: Bool, for request: ParseRequest) throws -> ProductSaveRules {
        try ProductSaveRules(body: body, request)
    }

    func lock(in tables: any ObjectTables) {}

    func prefetch(in tables: any ObjectTables) {}

    func findTarget(in context: SaveContext) throws -> PlainSaveRules.Target { try plain.findTarget(in: context) }

    func validate(_ object: ParseObject) throws {
        guard let missing = Self.requiredFields.first(where: { object.fields[$0]?.nonNull == nil }) else { return }
        throw ParseError(.wrongType, "\(missing) is required for a product.")
    }

    func store(_ object: ParseObject, at target: PlainSaveRules.Target, in context: SaveContext) throws {
        try plain.store(object, at: target, in: context)
    }
}
