import ParseCore

/// An import brings files and their chunks in any order, and perhaps twice. Whichever write makes a file whole also
/// makes it visible.
extension FileStore {
    /// The rest of a file may come with a later run of the import.
    private static let importLifetime = Duration.seconds(7 * 86_400)

    /// Returns false if the file is there already.
    @discardableResult
    package func importFile(_ file: StoredFile) throws -> Bool {
        try lockImport(of: file.contentId)
        guard try files(where: "name = \(file.name) OR content_id = \(file.contentId)").isEmpty else { return false }
        try keepPending(file.contentId)
        guard try insert(file) else { return false }
        try publishIfWhole(file)
        return true
    }

    /// Returns false if the chunk is there already. Until its file is whole, other bytes replace it.
    @discardableResult
    package func importChunk(_ bytes: [UInt8], number: Int, contentId: String) throws -> Bool {
        try lockImport(of: contentId)
        let file = try files(where: "content_id = \(contentId)").first
        let isPending = try connection.integer("SELECT 1 FROM pending_content WHERE content_id = \(contentId)") != nil
        guard file == nil || isPending else { return false }
        try keepPending(contentId)
        let sql: SQL = """
            INSERT INTO file_chunk VALUES (\(contentId), \(number), \(bytes))
            ON CONFLICT (content_id, number) DO UPDATE SET bytes = excluded.bytes
            WHERE file_chunk.bytes <> excluded.bytes
            """
        guard try connection.changes(sql) == 1 else { return false }
        if let file { try publishIfWhole(file) }
        return true
    }

    /// The names of imported files that lack chunks, or have one of the wrong size.
    package func incompleteNames(limit: Int) throws -> [String] {
        try files(where: "content_id IN (SELECT content_id FROM pending_content) ORDER BY name LIMIT \(limit)")
            .map(\.name)
    }

    /// The number of files of which an import has brought only chunks. An upload's content expires much sooner.
    package func unnamedContentCount() throws -> Int {
        let sql: SQL = """
            SELECT count(*) FROM pending_content WHERE expires_at > \(connection.now + Self.importLifetime / 2)
            AND NOT EXISTS (SELECT 1 FROM file WHERE file.content_id = pending_content.content_id)
            """
        return Int(try connection.integer(sql) ?? 0)
    }

    private func lockImport(of contentId: String) throws {
        try connection.lock([LockName("file import", contentId)])
    }

    /// This also takes back content whose removal has begun, which is safe because its chunks are counted at the end.
    private func keepPending(_ contentId: String) throws {
        try connection.execute(
            """
            INSERT INTO pending_content VALUES (\(contentId), \(connection.now + Self.importLifetime))
            ON CONFLICT (content_id) DO UPDATE SET expires_at = excluded.expires_at
            """)
    }

    private func publishIfWhole(_ file: StoredFile) throws {
        let count: SQL = "SELECT count(*) FROM file_chunk WHERE content_id = \(file.contentId)"
        guard try connection.integer(count) == Int64(file.chunkCount) else { return }
        let sizes = try connection.rows(
            "SELECT number, length(bytes) AS size FROM file_chunk WHERE content_id = \(file.contentId) ORDER BY number"
        ) { (number: $0.int("number"), size: $0.int("size")) }
        let isWhole = sizes.enumerated().allSatisfy { position, chunk in
            chunk.number == position && chunk.size == min(file.chunkSize, file.size - position * file.chunkSize)
        }
        if isWhole { try endPending(file.contentId) }
    }
}
