import ParseModel

/// Reads one HTTP/1.1 request from bytes as they arrive.
///
/// It is strict. Wherever a proxy in front might see a request end elsewhere, the request is refused.
struct RequestParser {
    private enum State: Equatable {
        case requestLine, headers
        case body(left: Int)
        case chunkSize
        case chunk(left: Int)
        case chunkEnd, trailers, complete
    }

    private static let mostHeaderBytes = 32 << 10
    private static let (space, tab, carriageReturn, lineFeed): (UInt8, UInt8, UInt8, UInt8) = (0x20, 0x09, 0x0D, 0x0A)

    private let limits: Limits
    private var state = State.requestLine
    private var headerBytes = 0
    /// How much of an unfinished line is known to hold no line feed.
    private var searched = 0

    private(set) var request: Request
    /// True from the first byte, even that of a blank line.
    private(set) var hasBegun = false
    private(set) var isVersion11 = false
    /// Set when the client waits for leave to send its body.
    var awaitsContinue = false

    init(peer: IPAddress, limits: Limits) {
        (self.limits, request) = (limits, Request(method: "", target: [], peer: peer))
    }

    var isComplete: Bool { state == .complete }

    var keepsAlive: Bool {
        let options = request.header("connection")?.lowercased()
        return isVersion11 ? options?.contains("close") != true : options == "keep-alive"
    }

    /// Takes what it can from `input`. What it leaves is an unfinished line, or the next request.
    mutating func read(from input: inout ArraySlice<UInt8>) throws(ParseError) {
        while !input.isEmpty, state != .complete {
            hasBegun = true
            switch state {
            case .body(let left): state = takeBody(left, from: &input).map(State.body) ?? .complete
            case .chunk(let left): state = takeBody(left, from: &input).map(State.chunk) ?? .chunkEnd
            default:
                guard let line = try takeLine(from: &input) else { return }
                try read(line: line)
            }
        }
    }

    /// Returns how much is still to come, or nil for nothing.
    private mutating func takeBody(_ left: Int, from input: inout ArraySlice<UInt8>) -> Int? {
        let piece = input.prefix(left)
        request.body += piece
        input = input.dropFirst(piece.count)
        return left > piece.count ? left - piece.count : nil
    }

    private mutating func takeLine(from input: inout ArraySlice<UInt8>) throws(ParseError) -> ArraySlice<UInt8>? {
        let end = input.dropFirst(searched).firstIndex(of: Self.lineFeed)
        let length = (end ?? input.endIndex) - input.startIndex
        if state == .requestLine {
            guard length <= limits.urlBytes + 64 else { throw urlTooLong }  // With room for the method and version.
        } else if headerBytes + length > Self.mostHeaderBytes {
            throw ParseError(.pastLimit, "The headers are past the limit of \(Self.mostHeaderBytes) bytes.")
        }
        searched = end == nil ? length : 0
        guard let end else { return nil }
        let line = input[..<end]
        input = input[(end + 1)...]
        guard line.last == Self.carriageReturn, !line.dropLast().contains(where: { $0 < Self.space && $0 != Self.tab })
        else {
            throw Self.malformed("a line holds a control character, or does not end in CRLF")
        }
        return line.dropLast()
    }

    private mutating func read(line: ArraySlice<UInt8>) throws(ParseError) {
        if state == .headers || state == .trailers { headerBytes += line.count + 2 }
        switch state {
        case .requestLine where !line.isEmpty: try readRequestLine(line)
        case .headers where line.isEmpty: state = try bodyState()
        case .headers: request.headers.append(try Self.header(line))
        case .chunkSize: state = try chunkState(line)
        case .chunkEnd:
            guard line.isEmpty else { throw Self.malformed("a chunk is longer than it says") }
            state = .chunkSize
        case .trailers where line.isEmpty: state = .complete
        default: break  // A blank line before a request, or a trailer.
        }
    }

    private mutating func readRequestLine(_ line: ArraySlice<UInt8>) throws(ParseError) {
        guard let first = line.firstIndex(of: Self.space), let last = line.lastIndex(of: Self.space), first + 1 < last,
            line[..<first].isToken, case let version = line[(last + 1)...],
            version.dropLast().elementsEqual("HTTP/1.".utf8), version.last?.isDigit == true
        else { throw Self.malformed("it does not start with a method, a URL and HTTP/1.1") }
        var target = line[(first + 1)..<last]
        guard target.count <= limits.urlBytes else { throw urlTooLong }
        guard !target.contains(Self.space) else {
            throw Self.malformed("its URL holds a space, which must be written %20")
        }
        if target.starts(with: "http://".utf8) { target = target.dropFirst(7).drop { $0 != UInt8(ascii: "/") } }
        request = Request(
            method: String(decoding: line[..<first], as: UTF8.self), target: Array(target), peer: request.peer)
        request.headers.reserveCapacity(12)
        (isVersion11, state) = (version.last != UInt8(ascii: "0"), .headers)
    }

    private static func header(_ line: ArraySlice<UInt8>) throws(ParseError) -> Header {
        guard let colon = line.firstIndex(of: UInt8(ascii: ":")), line[..<colon].isToken else {
            throw malformed("a header has no proper name")
        }
        var value = line[(colon + 1)...].drop { $0 <= space }
        while value.last.map({ $0 <= space }) == true { value = value.dropLast() }
        let name = String(unsafeUninitializedCapacity: colon - line.startIndex) { text in
            text.initialize(fromContentsOf: line[..<colon].lazy.map { $0.isLetter ? $0 | 0x20 : $0 })
        }
        return (name, String(decoding: value, as: UTF8.self))
    }

    private mutating func bodyState() throws(ParseError) -> State {
        guard request.header("content-length") ?? request.header("transfer-encoding") != nil else { return .complete }
        let lengths = request.headers.filter { $0.name == "content-length" || $0.name == "transfer-encoding" }
        guard lengths.count == 1, let (name, value) = lengths.first else {
            throw Self.malformed("it states its length more than once")
        }
        awaitsContinue = isVersion11 && request.header("expect")?.lowercased() == "100-continue"
        if name == "transfer-encoding" {
            guard isVersion11, value.lowercased() == "chunked" else {
                throw Self.malformed("its transfer encoding is not chunked")
            }
            return .chunkSize
        }
        guard !value.isEmpty, value.utf8.allSatisfy(\.isDigit) else {
            throw Self.malformed("its length is not a number")
        }
        let length = try admitted(Int(value))
        return length == 0 ? .complete : .body(left: length)
    }

    private func chunkState(_ line: ArraySlice<UInt8>) throws(ParseError) -> State {
        let digits = line.prefix { $0 != UInt8(ascii: ";") }
        guard !digits.isEmpty, digits.allSatisfy({ $0.hexValue != nil }) else {
            throw Self.malformed("a chunk has no size")
        }
        let length = try admitted(Int(String(decoding: digits, as: UTF8.self), radix: 16))
        return length == 0 ? .trailers : .chunk(left: length)
    }

    /// - Parameter length: Of more body to come; nil if that is too large to spell.
    private func admitted(_ length: Int?) throws(ParseError) -> Int {
        guard let length, length <= limits.bodyBytes - request.body.count else {
            throw .pastLimit("The body's size in bytes", limits.bodyBytes, "bodyBytes", status: 413)
        }
        return length
    }

    private var urlTooLong: ParseError { .pastLimit("The URL's size in bytes", limits.urlBytes, "urlBytes") }

    private static func malformed(_ cause: String) -> ParseError {
        ParseError(uncoded: "The request is not valid HTTP: \(cause).", status: 400)
    }
}
