import Platform

/// The rejected rows of one file, as they were written, so that they can be mended and imported.
struct RejectsFile {
    private let output: OutputFile

    /// Takes a name that is free, since an earlier rejects file may be half mended.
    init(for input: ImportFile, in folder: String) throws {
        let name = input.path == "-" ? "input" : Files.name(of: input.path)
        // Under its collection's name, the mended file goes to the same place without `--class`.
        let stem = input.collection?.name ?? String(name.prefix(upTo: name.lastIndex(of: ".") ?? name.endIndex))
        func path(_ number: Int) -> String {
            Files.path(
                "\(stem).rejects\(number == 1 ? "" : "-\(number)").\(input.header == nil ? "json" : "csv")",
                relativeTo: folder)
        }
        try Files.createFolder(folder)
        output = try OutputFile(creating: path((1...).first { !Files.exists(path($0)) } ?? 1))
        if let header = input.header { try add(header) }
    }

    func add(_ row: RowText) throws {
        let end = row.bytes.lastIndex { !$0.isLineEnd && $0 != UInt8(ascii: " ") } ?? -1
        try output.write(line: Array(row.bytes.prefix(end + 1)))
    }

    /// Returns its path.
    func finish() throws -> String {
        try output.finish()
        return output.path
    }
}
