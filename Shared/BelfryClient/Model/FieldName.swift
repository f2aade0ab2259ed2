/// Finds the name under which a property is encoded.
enum FieldName {
    static func of<Root: Decodable, Value>(_ keyPath: KeyPath<Root, Value>) -> Result<String, BelfryError> {
        if let name = (Root.self as? any Model.Type)?.declaredName(of: keyPath) { return .success(name) }
        // A stored property's key path prints as `\Post.caption`. The coding keys confirm that this is its name.
        let prefix = "\\\(Root.self)."
        let description = String(reflecting: keyPath)
        let name = String(description.dropFirst(prefix.count))
        guard description.hasPrefix(prefix), codingKeys(of: Root.self)?.init(stringValue: name) != nil else {
            let advice = "If it is stored under another name, add it to fieldNames."
            return .failure(
                BelfryError(.invalidInput, "\(description) is not one of its type's coding keys. \(advice)"))
        }
        return .success(name)
    }

    private static func codingKeys(of type: (some Decodable).Type) -> (any CodingKey.Type)? {
        do {
            _ = try type.init(from: KeyProbe())
            return nil
        } catch {
            return (error as? KeyProbe.Finding)?.keys
        }
    }
}

extension Model {
    fileprivate static func declaredName(of keyPath: AnyKeyPath) -> String? {
        (keyPath as? PartialKeyPath<Self>).flatMap { fieldNames[$0] }
    }
}

/// A decoder that stops as soon as it is told the type of the coding keys.
private struct KeyProbe: Decoder {
    struct Finding: Error {
        var keys: (any CodingKey.Type)?
    }

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    func container<Key: CodingKey>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        throw Finding(keys: type)
    }

    func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw Finding() }
    func singleValueContainer() throws -> any SingleValueDecodingContainer { throw Finding() }
}
