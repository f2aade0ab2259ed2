import ParseCore

/// What is known of a file, apart from its bytes. Those are its **content**, which is stored in numbered chunks.
package struct StoredFile: Sendable {
    /// The chunk size of an upload. It is that of MongoDB's GridFS, so an export needs no new division.
    package static let uploadChunkSize = 255 << 10

    package var name: String
    /// The key of its chunks. They are stored before the file has a name, and outlast its deletion for a moment.
    package let contentId: String
    package let size: Int
    /// The size of every chunk but the last.
    package let chunkSize: Int
    package var metadata: JSONObject
    /// The objectId of the user who uploaded it, if that is known.
    package let uploaderId: String?
    package let createdAt: Timestamp

    package init(
        name: String, contentId: String, size: Int, chunkSize: Int, metadata: JSONObject, uploaderId: String?,
        createdAt: Timestamp
    ) {
        self.name = name
        self.contentId = contentId
        self.size = max(size, 0)
        self.chunkSize = max(chunkSize, 1)
        self.metadata = metadata
        self.uploaderId = uploaderId
        self.createdAt = createdAt
    }

    package var chunkCount: Int { size == 0 ? 0 : (size - 1) / chunkSize + 1 }
}
