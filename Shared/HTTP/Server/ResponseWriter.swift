import Glibc
import ParseCore

/// Turns responses into bytes. The status lines and the common headers are encoded only once.
struct ResponseWriter {
    /// What a request's version, method and headers mean for the form of its response.
    struct Options {
        var isVersion11 = true
        var keepsAlive = false
        var wantsBody = true
        var isChunked = false

        /// Decides how the end of `response` is marked, and whether the connection stays open after it.
        mutating func adapt(to response: Response) {
            let isOpenEnded = response.isOpenEnded
            isChunked = isOpenEnded && isVersion11 && response.tunnel == nil
            if response.stream != nil, response.isEndless || (isOpenEnded && !isChunked) { keepsAlive = false }
        }
    }

    private static let reasonPhrases = [
        101: "Switching Protocols", 200: "OK", 201: "Created", 204: "No Content", 206: "Partial Content",
        304: "Not Modified", 400: "Bad Request", 403: "Forbidden", 404: "Not Found",
        409: "Conflict", 413: "Content Too Large", 415: "Unsupported Media Type", 429: "Too Many Requests",
        412: "Precondition Failed", 416: "Range Not Satisfiable", 500: "Internal Server Error",
        503: "Service Unavailable",
    ]
    private static let statusLines = Dictionary(
        uniqueKeysWithValues: reasonPhrases.map { ($0, Array("HTTP/1.1 \($0) \($1)\r\n".utf8)) })

    private let commonHeaders: [UInt8]
    private var dateHeader: (second: Int64, line: [UInt8]) = (0, [])

    init(commonHeaders: [Header]) { self.commonHeaders = commonHeaders.flatMap { "\($0): \($1)\r\n".utf8 } }

    mutating func bytes(of response: Response, options: Options) -> [UInt8] {
        var output: [UInt8] = []
        output.reserveCapacity(commonHeaders.count + response.body.count + 512)
        output += Self.statusLines[response.status] ?? Array("HTTP/1.1 \(response.status) \r\n".utf8)
        if response.isRelayed {
            appendHeaders(ofRelayed: response, options: options, to: &output)
        } else {
            appendHeaders(ofOwn: response, to: &output)
        }
        if options.isChunked { output.appendHeader("Transfer-Encoding", "chunked") }
        if options.keepsAlive != options.isVersion11, response.tunnel == nil {
            output.appendHeader("Connection", options.keepsAlive ? "keep-alive" : "close")
        }
        output.endLine()
        if options.wantsBody { output += response.body }
        return output
    }

    /// One piece of a streamed body. An empty one ends it.
    static func bytes(ofPiece piece: [UInt8], options: Options) -> [UInt8] {
        options.isChunked ? "\(String(piece.count, radix: 16))\r\n".utf8 + piece + "\r\n".utf8 : piece
    }

    private mutating func appendHeaders(ofOwn response: Response, to output: inout [UInt8]) {
        output += currentDateHeader()
        if response.hasCommonHeaders { output += commonHeaders }
        if response.tunnel == nil { output.appendHeader("Content-Type", response.contentType) }
        for (name, value) in response.headers where HeaderList.isSafe(value) { output.appendHeader(name, value) }
        if response.stream == nil, response.status != 304 {
            output.appendHeader("Content-Length", String(response.body.count))
        }
    }

    /// The responder may have changed a body that it holds whole, so the length of that is counted anew.
    private mutating func appendHeaders(ofRelayed response: Response, options: Options, to output: inout [UInt8]) {
        let isCounted = response.stream == nil && options.wantsBody && response.status != 304
        for (name, value) in response.headers where value.utf8.fitsOnALine {
            let isRecounted = isCounted && name.lowercased() == "content-length"
            output.appendHeader(name, isRecounted ? String(response.body.count) : value)
        }
        if response.headers.values(of: "date").isEmpty { output += currentDateHeader() }
    }

    private mutating func currentDateHeader() -> [UInt8] {
        let second = Timestamp.now.seconds
        guard second != dateHeader.second else { return dateHeader.line }
        var time = time_t(second)
        var parts = tm()
        var text = [UInt8](repeating: 0, count: 64)
        gmtime_r(&time, &parts)
        let count = strftime(&text, text.count, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", &parts)
        dateHeader = (second, Array(text[..<count]))
        return dateHeader.line
    }
}

extension [UInt8] {
    fileprivate mutating func appendHeader(_ name: String, _ value: String) {
        appendText(name)
        append(UInt8(ascii: ":"))
        append(UInt8(ascii: " "))
        appendText(value)
        endLine()
    }

    fileprivate mutating func endLine() {
        append(UInt8(ascii: "\r"))
        append(UInt8(ascii: "\n"))
    }

    /// Copies the text in one go, where `+= text.utf8` takes a byte at a time.
    private mutating func appendText(_ text: String) {
        var text = text
        text.withUTF8 { append(contentsOf: $0) }
    }
}
