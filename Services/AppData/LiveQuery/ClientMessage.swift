import ParseCore

/// A message from a client, whose form has been checked. A null counts as absent.
struct ClientMessage {
    enum Operation: String {
        case connect, subscribe, update, unsubscribe
    }

    private static let textKeys = [
        "op", "applicationId", "sessionToken", "installationId", "masterKey", "clientKey", "javascriptKey",
        "restAPIKey", "windowsKey",
    ]

    let operation: Operation
    let fields: JSONObject

    init(_ json: JSON) throws(LiveQueryError) {
        guard let operation = json["op"]?.string.flatMap(Operation.init), let given = json.object else {
            throw .malformed("A message must be an object whose op is connect, subscribe, update or unsubscribe.")
        }
        self.operation = operation
        fields = given.filter { !$0.value.isNull }
        for (key, value) in fields where key != "requestId" && key != "query" {
            guard Self.textKeys.contains(key) else { throw .malformed("A message cannot have \(key.quoted).") }
            guard let text = value.string, text.utf8.count <= Limits.identifierBytes else {
                throw .malformed("\(key) must be a string of at most \(Limits.identifierBytes) bytes.")
            }
        }
    }

    /// The iOS client sends an empty token when nobody is logged in.
    var sessionToken: String? { fields["sessionToken"]?.string.flatMap { $0.isEmpty ? nil : $0 } }

    func requestId() throws(LiveQueryError) -> Int {
        guard let id = fields["requestId"]?.int else { throw .malformed("requestId must be a whole number.") }
        return id
    }
}
