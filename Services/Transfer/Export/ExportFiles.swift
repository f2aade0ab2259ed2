import ParseAPI
import Platform
import Runtime

/// Files that get their names only when all are whole, so that an export that failed cannot pass for one.
struct ExportFiles {
    private let paths: [String]

    init(_ paths: [String]) throws {
        if let taken = paths.first(where: Files.exists) {
            throw Command.Failure("\(taken) already exists, and is left as it is. Name another place with --output.")
        }
        self.paths = paths
    }

    /// Writes a single file.
    ///
    /// - Parameter path: Nil for standard output.
    static func writeOne<Value>(_ path: String?, _ body: (OutputFile) async throws -> Value) async throws -> Value {
        guard let path else {
            let output = OutputFile()
            let value = try await body(output)
            try output.finish()
            return value
        }
        let files = try ExportFiles([path])
        let value = try await files.write(path, body)
        try files.finish()
        return value
    }

    /// Writes one of the files. Only that one is open meanwhile, since an app can have a thousand classes.
    func write<Value>(_ path: String, _ body: (OutputFile) async throws -> Value) async throws -> Value {
        try Files.remove(path + ".partial")
        let output = try OutputFile(creating: path + ".partial")
        let value = try await body(output)
        try output.finish()
        return value
    }

    func finish() throws {
        for path in paths { try Files.rename(path + ".partial", to: path) }
    }
}
