/// App data stores a File as its name alone, so that its URL follows the server's address.
extension JSON {
    package init(fileNamed name: String) { self = ["__type": "File", "name": .string(name)] }

    /// This value, with every File in it as it is stored.
    package var withoutFileURLs: JSON { mappingFiles(JSON.init(fileNamed:)) }

    /// This value, with every File in it as it is read.
    ///
    /// - Parameter url: Gives the URL of the file with that name.
    package func withFileURLs(_ url: (String) -> String) -> JSON {
        mappingFiles { ["__type": "File", "name": .string($0), "url": .string(url($0))] }
    }

    private func mappingFiles(_ file: (_ name: String) -> JSON) -> JSON {
        switch self {
        case .array(let elements):
            return .array(elements.map { $0.mappingFiles(file) })
        case .object(let object):
            guard let type = object["__type"] else { return .object(object.mapValues { $0.mappingFiles(file) }) }
            guard type == "File", let name = object["name"]?.string else { return self }
            return file(name)
        default:
            return self
        }
    }
}
