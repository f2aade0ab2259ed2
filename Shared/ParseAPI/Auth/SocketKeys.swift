import HTTP
import ParseCore
import Runtime

extension Settings {
    /// A server that tunnels a WebSocket cannot see a key inside it. It adds this header if the caller's address may
    /// not use a master key. It only takes rights away, so it needs no trust. Its prefix keeps a caller from having it
    /// stripped on the way.
    static let masterKeyBanHeader = "x-forwarded-no-master-key"

    /// Each client key's name in a `connect` message, and the header that it stands for.
    private static let clientKeyHeaders = [
        "clientKey": "x-parse-client-key", "javascriptKey": "x-parse-javascript-key",
        "restAPIKey": "x-parse-rest-api-key", "windowsKey": "x-parse-windows-key",
    ]

    /// Checks the keys in a WebSocket's `connect` message as those of a request are checked.
    ///
    /// - Parameter handshake: A client key may be among its headers, since Android's client sends none in the message.
    ///   A master key may not, since a browser can add stored credentials to another site's handshake.
    package func principal(connectingWith message: JSONObject, after handshake: Request) throws(ParseError) -> Principal
    {
        let headerNames = Self.clientKeyHeaders.merging(
            ["applicationId": "x-parse-application-id", "masterKey": "x-parse-master-key"]) { $1 }
        var request = Request(method: handshake.method, target: [], peer: handshake.peer)
        for (key, header) in headerNames {
            if let value = message[key]?.string { request.headers.append((header, value)) }
        }
        request.headers += handshake.headers.filter { Self.clientKeyHeaders.values.contains($0.name) }
        var body = JSONObject()
        let principal = try keys.principal(of: Credentials(request, body: &body, appId: keys.appId))
        if case .client = principal { return principal }
        try network.requireMasterKeyAddress(of: handshake)
        guard handshake.header(Self.masterKeyBanHeader) == nil else {
            Log.recurring(.warn, "Refused a master key: the server in front does not have its address in masterKeyIps.")
            throw .unauthorized
        }
        return principal
    }
}
