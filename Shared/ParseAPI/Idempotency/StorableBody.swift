import HTTP
import ParseCore

extension Response {
    private static let maxStoredBodyBytes = 64 << 10
    private static let identityKeys = ["objectId", "createdAt", "updatedAt"]

    /// The body as it is kept for a repeat. It has no session token, and a large one keeps only what identifies its rows.
    var storableBody: [UInt8] {
        guard let json = try? JSON(parsing: body) else { return body }
        let isTooLarge = body.count > Self.maxStoredBodyBytes
        func storable(_ reply: JSON) -> JSON {
            guard let fields = reply.object else { return reply }
            return .object(fields.filter { isTooLarge ? Self.identityKeys.contains($0.key) : $0.key != "sessionToken" })
        }
        // A list is the reply to a transaction, all of whose items have succeeded.
        guard let items = json.array else { return storable(json).bytes }
        return JSON.array(items.map { ["success": storable($0["success"] ?? [:])] }).bytes
    }
}
