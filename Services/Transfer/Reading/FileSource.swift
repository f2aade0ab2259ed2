import ParseCore
import Platform

/// A file's bytes, which are read once from start to end.
protocol ByteSource: AnyObject {
    /// Nil for a pipe.
    var size: Int? { get }
    var bytesRead: Int { get }

    /// Gives fewer bytes than `count` only at the end.
    func read(_ count: Int) throws(SystemError) -> [UInt8]
}

extension InputFile: ByteSource {}

/// Where an imported file's bytes come from, so that it can be opened more than once.
enum FileSource {
    case disk(path: String)
    case memory(name: String, bytes: [UInt8])
    /// It can be opened only once, and `start` has been taken from it.
    case pipe(name: String, start: [UInt8], rest: InputFile)
    case copyOfPipe(name: String, TemporaryFile)

    /// Sheets and MongoDB's documents are read twice, to learn their columns' types first. So a pipe that holds
    /// either is copied.
    ///
    /// - Parameter path: `-` is standard input.
    init(path: String) throws {
        let file = try InputFile(path)
        guard file.size == nil else {
            self = .disk(path: path)
            return
        }
        var piece = try file.read(TextSource.pieceSize)
        var decoder = try TextDecoder(start: piece)
        let text = try decoder.decode(piece)
        if case .json = try FileFormat(start: text, mapping: ColumnMapping(), takesAnyHeader: true),
            case .json = FileFormat(ofAnyClass: text), !FileFormat.mayHoldMongoRows(start: text)
        {
            self = .pipe(name: path, start: piece, rest: file)
            return
        }
        let copy = try TemporaryFile()
        while !piece.isEmpty {
            try copy.append(piece)
            piece = try file.read(TextSource.pieceSize)
        }
        self = .copyOfPipe(name: path, copy)
    }

    var name: String {
        switch self {
        case .disk(let name), .memory(let name, _), .pipe(let name, _, _), .copyOfPipe(let name, _): name
        }
    }

    func open() throws -> any ByteSource {
        switch self {
        case .disk(let path): try InputFile(path)
        case .memory(_, let bytes): BufferedSource(start: bytes, rest: nil)
        case .pipe(_, let start, let rest): BufferedSource(start: start, rest: rest)
        case .copyOfPipe(_, let copy): try InputFile(copy.path)
        }
    }
}

/// Bytes in memory, and then those of a pipe.
private final class BufferedSource: ByteSource {
    private let start: [UInt8]
    private let rest: InputFile?
    private(set) var bytesRead = 0

    init(start: [UInt8], rest: InputFile?) {
        self.start = start
        self.rest = rest
    }

    var size: Int? { rest == nil ? start.count : nil }

    func read(_ count: Int) throws(SystemError) -> [UInt8] {
        var piece = Array(start.dropFirst(bytesRead).prefix(count))
        if let rest { piece += try rest.read(count - piece.count) }
        bytesRead += piece.count
        return piece
    }
}
