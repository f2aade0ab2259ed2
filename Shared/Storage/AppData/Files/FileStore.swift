import ParseCore

/// Files and their chunks.
///
/// A file is too large for one transaction, so content is **pending** while it is stored or removed, and no read shows
/// a file whose content is. Pending content has an expiry, which its writer renews. After that anyone may remove it.
package struct FileStore {
    /// The expiry of content that is being removed. Nothing renews it.
    static let discarded = Timestamp(milliseconds: 0)
    /// Removing a chunk costs about as much as reading it, so one transaction removes few.
    private static let chunksPerRemoval = 16

    let connection: any Connection

    package func file(named name: String) throws -> StoredFile? { try wholeFiles(where: "name = \(name)").first }

    /// The files whose names follow `name`, in the order of their names.
    package func page(after name: String, limit: Int) throws -> [StoredFile] {
        try wholeFiles(where: "name > \(name) ORDER BY name LIMIT \(limit)")
    }

    /// The same, among one user's uploads.
    package func uploaded(by userId: String, after name: String, limit: Int) throws -> [StoredFile] {
        try wholeFiles(where: "uploader = \(userId) AND name > \(name) ORDER BY name LIMIT \(limit)")
    }

    /// Nil if the file has been deleted since it was found.
    package func chunk(_ number: Int, of file: StoredFile) throws -> [UInt8]? {
        let sql: SQL = "SELECT bytes FROM file_chunk WHERE content_id = \(file.contentId) AND number = \(number)"
        return try connection.row(sql) { $0.bytes(at: 0) }
    }

    /// Makes new content pending, so that it can take chunks.
    package func beginContent(_ contentId: String, lifetime: Duration) throws {
        try connection.execute("INSERT INTO pending_content VALUES (\(contentId), \(connection.now + lifetime))")
    }

    /// Keeps pending content for longer, and locks it. Returns false if its removal has begun.
    package func renewContent(_ contentId: String, lifetime: Duration) throws -> Bool {
        let sql: SQL = """
            UPDATE pending_content SET expires_at = \(connection.now + lifetime)
            WHERE content_id = \(contentId) AND expires_at > \(Self.discarded)
            """
        return try connection.changes(sql) == 1
    }

    /// The transaction must have begun or renewed the content.
    package func addChunk(_ bytes: [UInt8], number: Int, contentId: String) throws {
        try connection.execute("INSERT INTO file_chunk VALUES (\(contentId), \(number), \(bytes))")
    }

    /// Makes the file visible, or returns false if its name is taken. The transaction must have begun or renewed its
    /// content, and all of its chunks must be stored.
    package func publish(_ file: StoredFile) throws -> Bool {
        guard try insert(file) else { return false }
        try endPending(file.contentId)
        return true
    }

    /// Returns false if there is no such file. Its chunks are left for `removeSomeChunks`.
    @discardableResult
    package func delete(named name: String) throws -> Bool {
        guard let file = try file(named: name),
            try connection.changes("DELETE FROM file WHERE content_id = \(file.contentId)") == 1
        else { return false }
        try connection.execute("INSERT INTO pending_content VALUES (\(file.contentId), \(Self.discarded))")
        try importMarks.noteDeletion(of: file)
        return true
    }

    /// Removes a few chunks of pending content, and with the last of them the content. Returns whether any are left.
    func removeSomeChunks(of contentId: String) throws -> Bool {
        let discard: SQL = "UPDATE pending_content SET expires_at = \(Self.discarded) WHERE content_id = \(contentId)"
        guard try connection.changes(discard) == 1 else { return false }
        // An import may have stored the file ahead of chunks that never came.
        try connection.execute("DELETE FROM file WHERE content_id = \(contentId)")
        let removedCount = try connection.changes(
            """
            DELETE FROM file_chunk WHERE content_id = \(contentId) AND number IN (
                SELECT number FROM file_chunk WHERE content_id = \(contentId) LIMIT \(Self.chunksPerRemoval))
            """)
        guard removedCount < Self.chunksPerRemoval else { return true }
        try endPending(contentId)
        return false
    }

    /// Removes a part of the content that has expired. Returns false if there was none.
    package func removeSomeExpiredContent() throws -> Bool {
        let sql: SQL = """
            SELECT content_id FROM pending_content WHERE expires_at < \(connection.now)
            ORDER BY expires_at LIMIT 1 \(connection.forUpdateSkipLocked)
            """
        guard let contentId = try connection.text(sql) else { return false }
        _ = try removeSomeChunks(of: contentId)
        return true
    }

    /// Returns false if another file has its name or its content.
    func insert(_ file: StoredFile) throws -> Bool {
        let sql: SQL = """
            INSERT INTO file VALUES (
                \(file.name), \(file.contentId), \(file.size), \(file.chunkSize), \(JSON.object(file.metadata)),
                \(file.uploaderId), \(file.createdAt))
            ON CONFLICT DO NOTHING
            """
        return try connection.changes(sql) == 1
    }

    func endPending(_ contentId: String) throws {
        try connection.execute("DELETE FROM pending_content WHERE content_id = \(contentId)")
    }

    /// Those whose content is pending too.
    func files(where condition: SQL) throws -> [StoredFile] {
        try connection.rows("SELECT * FROM file WHERE \(condition)") { row in
            StoredFile(
                name: row.text("name"), contentId: row.text("content_id"), size: row.int("size"),
                chunkSize: row.int("chunk_size"), metadata: try row.json("metadata").object ?? [:],
                uploaderId: row.optionalText("uploader"), createdAt: row.time("created_at"))
        }
    }

    private func wholeFiles(where condition: SQL) throws -> [StoredFile] {
        try files(
            where: "NOT EXISTS (SELECT 1 FROM pending_content WHERE content_id = file.content_id) AND \(condition)")
    }
}

extension AppDataTables {
    package var files: FileStore { FileStore(connection: connection) }
}

extension AppDataStorage {
    /// Deletes a file, and returns once its bytes are gone too. Returns false if there is no such file.
    @discardableResult
    package func deleteFile(named name: String) async throws -> Bool {
        let contentId = try await write { tables -> String? in
            guard let file = try tables.files.file(named: name), try tables.files.delete(named: name) else {
                return nil
            }
            return file.contentId
        }
        guard let contentId else { return false }
        try await removePendingContent(contentId)
        return true
    }

    /// Removes it in short transactions. It does nothing to the content of a visible file.
    package func removePendingContent(_ contentId: String) async throws {
        while try await write({ try $0.files.removeSomeChunks(of: contentId) }) {}
    }
}
