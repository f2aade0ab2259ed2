import Cryptography
import ParseCore
import Storage

/// How MongoDB stores a file: a document in `fs.files`, and its numbered pieces in `fs.chunks`.
enum GridFS {
    static func file(from document: JSONObject, now: Timestamp) throws(ParseError) -> StoredFile {
        let row = try document.fromExtendedJSON()
        guard let name = row["filename"]?.string, !name.isEmpty, name.utf8.count <= Limits.identifierBytes else {
            throw .badRow("filename must be text of 1 to \(Limits.identifierBytes) bytes.")
        }
        return StoredFile(
            name: name, contentId: try AppRecordDecoder.id("_id", in: row), size: try count("length", in: row, from: 0),
            chunkSize: try count("chunkSize", in: row, from: 1), metadata: row["metadata"]?.object ?? [:],
            uploaderId: row["uploaderId"] == nil ? nil : try AppRecordDecoder.id("uploaderId", in: row),
            createdAt: row["uploadDate"]?.date ?? now)
    }

    static func chunk(from document: JSONObject) throws(ParseError) -> AppRecord {
        let row = try document.fromExtendedJSON()
        guard let bytes = row["data"]?["base64"]?.string.flatMap([UInt8].init(base64:)) else {
            throw .badRow("data must be MongoDB's $binary, in base64.")
        }
        return .chunk(
            bytes, number: try count("n", in: row, from: 0), contentId: try AppRecordDecoder.id("files_id", in: row))
    }

    static func document(for file: StoredFile) -> JSONObject {
        var document: JSONObject = [
            "_id": id(file.contentId), "length": JSON(file.size), "chunkSize": JSON(file.chunkSize),
            "uploadDate": JSON(date: file.createdAt).extendedJSON, "filename": .string(file.name),
            "metadata": JSON.object(file.metadata).extendedJSON,
        ]
        document["uploaderId"] = file.uploaderId.map(JSON.string)
        return document
    }

    static func document(forChunk bytes: [UInt8], number: Int, of file: StoredFile) -> JSONObject {
        [
            "_id": JSON(mongoIdFor: [file.contentId, String(number)]), "files_id": id(file.contentId),
            "n": JSON(number),
            "data": ["$binary": ["base64": .string(bytes.base64), "subType": "00"]],
        ]
    }

    /// GridFS takes an id of any type, so one that came from there goes back as it was, and any other as text.
    private static func id(_ contentId: String) -> JSON {
        let isMongoId = contentId.utf8.count == 24 && contentId.utf8.allSatisfy { $0.hexValue != nil }
        return isMongoId ? ["$oid": .string(contentId)] : .string(contentId)
    }

    private static func count(_ key: String, in row: JSONObject, from lowest: Int) throws(ParseError) -> Int {
        guard let count = row[key]?.int, count >= lowest else {
            throw .badRow("\(key) must be a whole number from \(lowest) up.")
        }
        return count
    }
}

extension JSON {
    /// An ObjectId that is the same in every export, so that `mongoimport --mode upsert` can be repeated.
    init(mongoIdFor parts: [String]) {
        let hash = Digest.sha256(JSON.array(parts.map(JSON.string)).bytes)
        self = ["$oid": .string([UInt8](hash.prefix(12)).hex)]
    }
}
