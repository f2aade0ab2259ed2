import Cryptography
import HTTP
import ParseAPI
import ParseCore
import Runtime
import Storage

/// Serves `/files/:appId/:name` and `/files/:appId/metadata/:name` to anyone who knows the name.
struct FileDownloads: Middleware {
    /// A file never changes, so this bounds only how long caches serve one that has been deleted.
    private static let cacheControl = "public, max-age=86400"
    /// Even if a browser opens a file as a page, that runs no script and has no origin.
    private static let safetyHeaders: [Header] = [
        ("X-Content-Type-Options", "nosniff"), ("Content-Security-Policy", "sandbox"),
    ]

    let storage: AppDataStorage
    let settings: Settings

    func handle(_ request: Request, target: Target, label: inout RequestLabel) -> MiddlewareResult {
        guard request.isRead, let path = settings.filePath(in: target), let name = path.last else { return .next }
        label = .file
        let appId = settings.keys.appId
        let wantsMetadata = path == [appId, "metadata", name]
        guard wantsMetadata || path == [appId, name] else { return .respond(Self.notFound) }
        return .respondLater {
            guard let file = try await storage.read({ try $0.files.file(named: name) }) else { return Self.notFound }
            guard wantsMetadata else { return download(of: file, for: request) }
            return Response(
                ["metadata": .object(file.metadata)], headers: Self.safetyHeaders + [("Cache-Control", "no-store")])
        }
    }

    private static var notFound: Response {
        let error = ParseError(.objectNotFound, "File not found.")
        return Response(error.json, status: error.status, headers: safetyHeaders + [("Cache-Control", "no-store")])
    }

    /// Tests the request's conditions in the order of RFC 9110, section 13.2.2.
    private func download(of file: StoredFile, for request: Request) -> Response {
        let tag = "\"\(Array(Digest.sha256(Array(file.contentId.utf8)).prefix(12)).hex)\""
        let common: [Header] =
            Self.safetyHeaders + [
                ("Accept-Ranges", "bytes"), ("Access-Control-Expose-Headers", "Accept-Ranges, Content-Range"),
            ]
        if let required = request.header("if-match"), required != "*",
            !required.splitBytes(at: ",").contains(where: { $0.trimmed == tag })
        {
            return Response(["error": "The file has another ETag."], status: 412, headers: common)
        }
        let type = MediaType(ofFileNamed: file.name)
        var response = Response(status: 200, headers: common + [("ETag", tag), ("Cache-Control", Self.cacheControl)])
        response.contentType = type.header
        if !type.isShownInBrowser { response.headers.append(("Content-Disposition", "attachment")) }
        response = response.unlessKnown(as: request.header("if-none-match"))
        guard response.status == 200 else { return response }

        var range = 0..<file.size
        switch Self.requestedRange(of: file, taggedAs: tag, in: request) {
        case .whole:
            break
        case .part(let part):
            range = part
            response.status = 206
            response.headers.append(("Content-Range", "bytes \(part.lowerBound)-\(part.upperBound - 1)/\(file.size)"))
        case .unsatisfiable:
            let headers = common + [("Content-Range", "bytes */\(file.size)")]
            return Response(["error": "The range lies outside the file."], status: 416, headers: headers)
        }
        response.headers.append(("Content-Length", String(range.count)))
        response.stream = { [range] send in try await self.send(range, of: file, to: send) }
        return response
    }

    private static func requestedRange(of file: StoredFile, taggedAs tag: String, in request: Request) -> ByteRange {
        guard request.method == "GET", let header = request.header("range"), request.header("if-range") ?? tag == tag
        else { return .whole }
        return ByteRange(header: header, size: file.size)
    }

    /// Reads each chunk in a transaction of its own, so that a slow client holds none open.
    private func send(_ range: Range<Int>, of file: StoredFile, to send: Response.Send) async throws {
        var position = range.lowerBound
        while position < range.upperBound {
            let (number, offset) = position.quotientAndRemainder(dividingBy: file.chunkSize)
            let piece = Array(try await chunk(number, of: file).dropFirst(offset).prefix(range.upperBound - position))
            guard !piece.isEmpty else { throw ParseError(.objectNotFound, "The file was deleted during its download.") }
            try await send(piece)
            position += piece.count
        }
    }

    /// Empty if the file has been deleted.
    private func chunk(_ number: Int, of file: StoredFile) async throws -> [UInt8] {
        do {
            return try await storage.read { try $0.files.chunk(number, of: file) } ?? []
        } catch let error where !Task.isCancelled {
            Log.recurring(.error, "A download was cut short: \(error)")
            throw error
        }
    }
}

/// Lets a page from another origin send the headers that only requests for files take.
struct FilePreflight: Middleware {
    let settings: Settings

    func handle(_ request: Request, target: Target, label: inout RequestLabel) -> MiddlewareResult {
        guard request.method == "OPTIONS", settings.filePath(in: target) != nil else { return .next }
        label = .preflight
        let allowed = "Range, If-Range, If-Match, X-Parse-File-Metadata, X-Parse-File-Tags, X-Parse-Upload-Mode"
        return .respond(Response([:], headers: [("Access-Control-Allow-Headers", allowed)]))
    }
}

extension Settings {
    /// The segments after `/files`; nil for any other path.
    fileprivate func filePath(in target: Target) -> [String]? {
        guard target.segments.dropFirst(mount.count).first == "files" else { return nil }
        return pathUnderMount(target.segments).map { Array($0.dropFirst()) }
    }
}
