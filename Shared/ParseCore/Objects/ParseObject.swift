/// One row of a Parse class.
package struct ParseObject: Equatable, Sendable {
    package let objectId: String
    package let createdAt: Timestamp
    package var updatedAt: Timestamp
    /// Everything but the three above.
    package var fields: JSONObject

    package init(objectId: String, createdAt: Timestamp, updatedAt: Timestamp, fields: JSONObject) {
        self.objectId = objectId
        self.createdAt = createdAt
        self.updatedAt = updatedAt
        self.fields = fields
    }

    /// A new row, with a random id.
    package init(createdAt: Timestamp, fields: JSONObject = [:]) {
        self.init(objectId: Self.randomId(), createdAt: createdAt, updatedAt: createdAt, fields: fields)
    }

    package static func randomId() -> String {
        // The bound is 62 to the power of 10, so that one random number gives all ten characters.
        var bits = UInt64.random(in: 0..<839_299_365_868_340_224)
        let characters = (0..<10).map { _ in
            defer { bits /= 62 }
            return idAlphabet[Int(bits % 62)]
        }
        return String(decoding: characters, as: UTF8.self)
    }

    private static let idAlphabet = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789".utf8)

    /// A field as a query sees it.
    package subscript(field: String) -> JSON? {
        switch field {
        case "objectId": .string(objectId)
        case "createdAt": JSON(date: createdAt)
        case "updatedAt": JSON(date: updatedAt)
        default: fields[field]
        }
    }

    /// A string field, with the empty string counting as absent.
    package func text(_ field: String) -> String? { fields[field]?.string.flatMap { $0.isEmpty ? nil : $0 } }

    /// The wire form, in which the two timestamps are bare strings.
    package var json: JSON {
        let head: [JSONObject.Member] = [("objectId", .string(objectId))]
        let tail: [JSONObject.Member] = [("createdAt", .string(createdAt.iso)), ("updatedAt", .string(updatedAt.iso))]
        return .object(JSONObject(head + fields + tail))
    }

    /// The rights that an ACL (access control list) can grant on a row.
    package enum Access: String { case read, write }
}
