import HTTP
import ParseModel

extension Request {
    var isLabelledAsForm: Bool {
        header("content-type")?.lowercased().hasPrefix("application/x-www-form-urlencoded") == true
    }

    /// The body, in any of the forms that Parse Server takes.
    func bodyObject(limits: Limits) throws(ParseError) -> JSONObject {
        let bytes = try unpackedBody(limits: limits)
        guard let first = bytes.first(where: { $0 > 0x20 }) else { return [:] }
        // `curl -d` labels JSON as a form, and no field of a form starts with a brace.
        if isLabelledAsForm, first != UInt8(ascii: "{") {
            return JSONObject(try Target.formFields(bytes[...]).map { ($0.name, .string($0.value)) })
        }
        let json: JSON
        do {
            json = try limits.json(from: bytes, subject: "The body")
        } catch {
            throw error.code == .pastLimit ? error : ParseError(uncoded: error.message, status: 400)
        }
        guard let object = json.objectOrEmptyList else {
            throw ParseError(uncoded: "The body must be a JSON object.", status: 400)
        }
        return object
    }

    func unpackedBody(limits: Limits) throws(ParseError) -> [UInt8] {
        switch body.isEmpty ? nil : header("content-encoding")?.lowercased() {
        case nil, "identity": body
        case "gzip", "deflate": try Gzip.inflate(body, limit: limits.bodyBytes)
        case let other?:
            throw ParseError(uncoded: "The content encoding \(other.quoted) is not supported.", status: 415)
        }
    }
}
