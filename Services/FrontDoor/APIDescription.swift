import ParseCore

/// The OpenAPI document.
enum APIDescription {
    /// What app data adds or changes is a file of its own, which is a JSON Merge Patch (RFC 7396) to the first.
    static func document(hasAppData: Bool) -> JSONObject {
        let base = embeddedObject("openapi.json")
        return hasAppData ? applying(embeddedObject("openapi-app-data.json"), to: base) : base
    }

    private static func embeddedObject(_ name: String) -> JSONObject {
        embeddedFiles[name].flatMap { try? JSON(parsing: $0.description) }?.object ?? [:]
    }

    /// Objects are merged at every depth, a null removes its key, and any other value replaces the old one.
    private static func applying(_ patch: JSONObject, to target: JSONObject) -> JSONObject {
        var result = target
        for (key, value) in patch {
            if let members = value.object {
                let merged = applying(members, to: target[key]?.object ?? [:])
                result[key] = JSON.object(merged)
            } else {
                result[key] = value.nonNull
            }
        }
        return result
    }
}
