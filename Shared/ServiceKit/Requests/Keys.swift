import Cryptography
import HTTP
import ParseModel

package enum Role: Sendable {
    case client, readOnlyMaster, master
}

/// The app's id and keys.
package struct Keys: Sendable {
    /// Each client key's setting, and the header that carries it.
    fileprivate static let clientKeyHeaders = [
        "clientKey": "x-parse-client-key", "javascriptKey": "x-parse-javascript-key",
        "restAPIKey": "x-parse-rest-api-key", "dotNetKey": "x-parse-windows-key",
    ]

    package let appId: String
    package let masterKey: String
    private let readOnlyMasterKey: String?
    /// By header.
    private var clientKeys: [String: String] = [:]

    init(_ sources: SettingSources) throws(UsageError) {
        guard let appId = try sources["appId"]?.text(), let masterKey = try sources["masterKey"]?.text() else {
            throw UsageError(
                "appId and masterKey are required. Give --app-id and --master-key, "
                    + "or make a settings file with `belfry init` and name it with --config.")
        }
        (self.appId, self.masterKey, readOnlyMasterKey) = (appId, masterKey, try sources["readOnlyMasterKey"]?.text())
        for (name, header) in Self.clientKeyHeaders { clientKeys[header] = try sources[name]?.text() }
        guard readOnlyMasterKey != masterKey else { throw UsageError("readOnlyMasterKey must differ from masterKey.") }
    }

    /// A wrong master key is no error: the caller is then a client, as in Parse.
    func role(of credentials: Credentials) throws(ParseError) -> Role {
        guard credentials["x-parse-application-id"] == appId else { throw .unauthorized }
        if Self.matches(credentials["x-parse-master-key"], masterKey) { return .master }
        if Self.matches(credentials["x-parse-master-key"], readOnlyMasterKey) { return .readOnlyMaster }
        guard clientKeys.isEmpty || clientKeys.contains(where: { Self.matches(credentials[$0.key], $0.value) }) else {
            throw .unauthorized
        }
        return .client
    }

    private static func matches(_ given: String?, _ key: String?) -> Bool {
        guard let given, let key else { return false }
        return Digest.areEqual(Array(given.utf8), Array(key.utf8))
    }
}

/// What a request says about its caller, as headers, whichever of Parse's three forms it came in.
struct Credentials: Sendable {
    /// The JavaScript SDK's keys in the body, each with the header that it stands for.
    private static let bodyKeys: KeyValuePairs<String, String?> = [
        "_ApplicationId": "x-parse-application-id", "_MasterKey": "x-parse-master-key",
        "_JavaScriptKey": "x-parse-javascript-key", "_InstallationId": "x-parse-installation-id",
        "_ClientVersion": "x-parse-client-version", "_SessionToken": "x-parse-session-token",
        "_context": "x-parse-cloud-context", "_RevocableSession": nil, "_ContentType": nil,
    ]

    /// The first of a name counts.
    private var headers: [Header]

    /// Takes the keys out of `body` if they are what authenticates the request.
    init(_ request: Request, body: inout JSONObject, appId: String) {
        headers = Self.basicAuthorization(request, appId: appId) + request.headers
        guard self["x-parse-application-id"] != appId, body["_ApplicationId"] == .string(appId) else { return }
        let fromBody = Self.bodyKeys.compactMap { key, header -> Header? in
            guard let value = body.removeValue(forKey: key)?.nonNull, let header else { return nil }
            return (header, value.string ?? value.text)
        }
        headers = fromBody + headers
    }

    subscript(name: String) -> String? { headers[name] }

    /// `appId:masterKey`, or `appId:javascript-key=KEY`.
    private static func basicAuthorization(_ request: Request, appId: String) -> [Header] {
        guard let words = request.header("authorization")?.splitBytes(at: " ", maxSplits: 1), words.count == 2,
            words[0].lowercased() == "basic", let decoded = [UInt8](base64: words[1].trimmed),
            case let parts = String(decoding: decoded, as: UTF8.self).splitBytes(at: ":", maxSplits: 1),
            parts.count == 2, parts[0] == appId
        else { return [] }
        let clientKey = String(parts[1].trimmingPrefix("javascript-key="))
        let key: Header =
            clientKey == parts[1] ? ("x-parse-master-key", parts[1]) : ("x-parse-javascript-key", clientKey)
        return [("x-parse-application-id", appId), key]
    }
}
