import ParseModel

/// Takes lines that end in CRLF from bytes as they arrive.
struct LineReader {
    static let mostHeaderBytes = 32 << 10

    private static let (carriageReturn, lineFeed): (UInt8, UInt8) = (0x0D, 0x0A)

    /// How much of an unfinished line is known to hold no line feed.
    private var searched = 0

    /// Nil, with `input` left as it is, while the line is unfinished.
    mutating func take(
        from input: inout ArraySlice<UInt8>, longest: Int, orThrow tooLong: @autoclosure () -> ParseError
    )
        throws(ParseError) -> ArraySlice<UInt8>?
    {
        let end = input.dropFirst(searched).firstIndex(of: Self.lineFeed)
        let length = (end ?? input.endIndex) - input.startIndex
        guard length <= longest else { throw tooLong() }
        searched = end == nil ? length : 0
        guard let end else { return nil }
        let line = input[..<end]
        input = input[(end + 1)...]
        guard line.last == Self.carriageReturn, line.dropLast().fitsOnALine else {
            throw .malformed("a line holds a control character, or does not end in CRLF")
        }
        return line.dropLast()
    }
}

extension ParseError {
    static var headersTooLong: ParseError {
        ParseError(.pastLimit, "The headers are past the limit of \(LineReader.mostHeaderBytes) bytes.")
    }

    static func malformed(_ cause: String) -> ParseError {
        ParseError(uncoded: "The request is not valid HTTP: \(cause).", status: 400)
    }
}
