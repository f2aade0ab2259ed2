import ParseAPI
import ParseCore
import Storage

/// A write to a class with no rules of its own. It updates the row that the path names, or else creates one.
package struct PlainSaveRules: SaveRules {
    package struct Target: SaveTarget {
        package let row: StoredObject?
        package var duplicate: StoredObject? { nil }
        package var revealsObjectId: Bool { false }
    }

    package let update: Update
    package let workCost: Int
    private let parseClass: ParseClass
    private let objectId: String?

    /// - Parameter body: Takes the place of the request's.
    package init(to parseClass: ParseClass, _ request: ParseRequest, body: JSONObject? = nil) throws(ParseError) {
        let body = body ?? request.body
        self.parseClass = parseClass
        objectId = request.method == "PUT" ? request.captures.last : nil
        update = try Update(body, objectId: objectId, in: parseClass, limits: request.limits)
        workCost = request.isFromClient ? WorkCost.save(bytes: JSON.object(body).bytes.count, fields: body.count) : 0
        if parseClass.hasFixedSchema {
            // The columns are known without the database, so a body that does not fit is refused at once.
            var schema = Schema(parseClass)
            _ = try schema.admit(update, limits: request.limits)
        }
    }

    package func replacingBody(with body: JSONObject, isUpdate: Bool, for request: ParseRequest) throws
        -> PlainSaveRules
    {
        try PlainSaveRules(to: parseClass, request, body: body)
    }

    package func lock(in tables: any ObjectTables) {}

    package func prefetch(in tables: any ObjectTables) {}

    package func findTarget(in context: SaveContext) throws -> Target {
        Target(row: try objectId.map(context.addressedRow(objectId:)))
    }

    package func validate(_ object: ParseObject) {}

    package func store(_ object: ParseObject, at target: Target, in context: SaveContext) throws {
        if let row = target.row {
            try context.objects.update(row, to: object)
        } else {
            try context.objects.insert(object)
        }
    }
}
