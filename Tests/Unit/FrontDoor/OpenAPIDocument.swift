import ParseCore

@testable import FrontDoor

/// The embedded OpenAPI document.
struct OpenAPIDocument {
    struct Operation {
        let method: String
        let path: String
        let json: JSON
        /// Its own and its path's, with references followed.
        let parameters: [JSON]
        /// Any one of these lets a caller in.
        let security: [JSON]

        var call: String { "\(method) \(path)" }
        var needsKey: Bool { !security.isEmpty }
        var needsMasterKey: Bool { needsKey && security.allSatisfy { $0["masterKey"] != nil } }

        func isOpened(byScopes held: [JSON]) -> Bool {
            security.compactMap { $0["masterKey"]?.array }.contains { !$0.isEmpty && $0.allSatisfy(held.contains) }
        }
    }

    private static let methods = ["get", "put", "post", "delete", "options", "head", "patch", "trace"]

    let json: JSON

    init(hasAppData: Bool = false) { json = .object(APIDescription.document(hasAppData: hasAppData)) }

    /// - Parameter section: `paths` or `webhooks`.
    func operations(in section: String = "paths") -> [Operation] {
        (json[section]?.object ?? [:]).flatMap { path, item in
            Self.methods.compactMap { method in
                item[method].map { operation in
                    let parameters = [item, operation].flatMap { $0["parameters"]?.array ?? [] }
                    return Operation(
                        method: method.uppercased(), path: path, json: operation,
                        parameters: parameters.map { $0["$ref"]?.string.flatMap(target) ?? $0 },
                        security: (operation["security"] ?? json["security"])?.array ?? [])
                }
            }
        }
    }

    var references: Set<String> { Set(Self.references(in: json)) }

    func target(of reference: String) -> JSON? {
        let keys = reference.splitBytes(at: "/")
        return keys.first == "#" ? keys.dropFirst().reduce(Optional(json)) { $0?[$1] } : nil
    }

    private static func references(in json: JSON) -> [String] {
        let children = json.array ?? json.object?.map(\.value) ?? []
        return [json["$ref"]?.string].compactMap { $0 } + children.flatMap(references)
    }
}
