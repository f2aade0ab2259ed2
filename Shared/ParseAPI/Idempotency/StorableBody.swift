import HTTP
import ParseCore

extension Response {
    /// The reply to an array operator holds the whole array, so without a bound small writes could fill the disk.
    private static let maxStoredBytes = 4096
    private static let minStoredBytesPerItem = 256
    private static let identityKeys = ["objectId", "createdAt", "updatedAt"]

    /// The body as it is kept for a repeat. It has no session token, and a large one keeps only the fields that fit.
    var storableBody: [UInt8] {
        guard let json = try? JSON(parsing: body) else { return body }
        guard let items = json.array else { return Self.storable(json, maxBytes: Self.maxStoredBytes).bytes }
        // A list is the reply to a transaction, all of whose items have succeeded.
        let share = max(Self.maxStoredBytes / max(items.count, 1), Self.minStoredBytesPerItem)
        let maxBytes = body.count > Self.maxStoredBytes ? share : Self.maxStoredBytes
        return JSON.array(items.map { ["success": Self.storable($0["success"] ?? [:], maxBytes: maxBytes)] }).bytes
    }

    private static func storable(_ reply: JSON, maxBytes: Int) -> JSON {
        guard let fields = reply.object else { return reply }
        var kept = JSONObject()
        var bytesLeft = maxBytes
        for (key, value) in fields where key != "sessionToken" {
            let size = key.utf8.count + value.bytes.count
            guard size <= bytesLeft || identityKeys.contains(key) else { continue }
            kept[key] = value
            bytesLeft -= size
        }
        return .object(kept)
    }
}
