import HTTP
import ParseAPI
import ParseCore
import Platform
import Runtime
import Storage

/// Writes the reply to a find, reading its rows a page at a time.
///
/// A short reply is sent whole, with a length and an ETag. A long one is streamed, so that its size takes no memory.
/// The search and the count are done by then, so whatever is wrong with the query itself still gets an error reply.
struct FindReply: Sendable {
    /// Gives the rows of a page of keys, of which it may leave some out, and the keys for which it had no room.
    typealias RowReader = @Sendable ([Int64]) async throws -> (rows: [JSON], unreadKeys: [Int64])

    static let pageSize = 256
    /// A reply that has passed this size, and has more rows to come, is streamed.
    fileprivate static let maxWholeBytes = 1 << 20

    private var unreadKeys: KeyList.Iterator
    private var unreadCount: Int
    /// Those that did not fit into the last page. They come before `unreadKeys`.
    private var postponedKeys: [Int64] = []
    /// Rows that were read beforehand.
    private var readyRows: [JSON] = []
    private var hasRows = false
    private let count: Int?
    private let readRows: RowReader

    init(keys: KeyList, skip: Int, count: Int?, readRows: @escaping RowReader) {
        unreadKeys = keys.makeIterator()
        for _ in 0..<min(skip, keys.count) { _ = unreadKeys.next() }
        unreadCount = max(keys.count - skip, 0)
        self.count = count
        self.readRows = readRows
    }

    init(rows: [JSON], count: Int?) {
        self.init(keys: KeyList(), skip: 0, count: count) { _ in ([], []) }
        readyRows = rows
    }

    private var hasUnreadRows: Bool { unreadCount > 0 || !postponedKeys.isEmpty || !readyRows.isEmpty }

    /// A client's reply is never streamed, so that one which is too long can still be refused.
    consuming func wholeResponse(for request: ParseRequest) async throws -> Response {
        var body = Array(#"{"results":["#.utf8)
        var size = ReplySize(for: request)
        let timeLimit = TimeLimit(seconds: request.limits.querySeconds)
        while hasUnreadRows {
            try timeLimit.check()
            let start = body.count
            try await writeNextPage(to: &body)
            try size.add(body.count - start)
        }
        body += ending
        return Response(status: 200, body: body)
    }

    consuming func response(mayStream: Bool) async throws -> Response {
        var body = Array(#"{"results":["#.utf8)
        while hasUnreadRows {
            if mayStream, body.count > Self.maxWholeBytes { return streamedResponse(startingWith: body) }
            try await writeNextPage(to: &body)
        }
        body += ending
        return Response(status: 200, body: body)
    }

    private var ending: [UInt8] { Array("]\(count.map { #","count":\#($0)"# } ?? "")}".utf8) }

    mutating func nextPage() async throws -> [JSON] {
        guard readyRows.isEmpty, hasUnreadRows else { return exchange(&readyRows, with: []) }
        let newKeys = (0..<min(unreadCount, Self.pageSize - postponedKeys.count)).compactMap { _ in unreadKeys.next() }
        unreadCount -= newKeys.count
        let page = try await readRows(postponedKeys + newKeys)
        postponedKeys = page.unreadKeys
        return page.rows
    }

    private mutating func writeNextPage(to body: inout [UInt8]) async throws {
        for row in try await nextPage() {
            if hasRows { body.append(UInt8(ascii: ",")) }
            row.write(to: &body)
            hasRows = true
        }
    }

    /// If a page fails, the connection is reset and the JSON is left open, so no client can take it for a whole reply.
    private func streamedResponse(startingWith start: [UInt8]) -> Response {
        let unsentStart = Locked(start)  // The stream may last long, and must not hold these bytes once they are sent.
        let traceId = TraceId.current
        // A shared cache does not know that Parse's headers are keys, and would give one caller's reply to the next.
        var response = Response(status: 200, headers: [("Cache-Control", "no-store")])
        response.stream = { send in
            try await send(unsentStart.withLock { exchange(&$0, with: []) })
            try await TraceId.$current.withValue(traceId) { try await sendUnreadPages(to: send) }
        }
        return response
    }

    private func sendUnreadPages(to send: Response.Send) async throws {
        var rest = self
        do {
            while rest.hasUnreadRows {
                var piece: [UInt8] = []
                try await rest.writeNextPage(to: &piece)
                try await send(piece)
            }
        } catch let error where !Task.isCancelled {
            Log.recurring(.error, "The reply to a find was cut short: \(error)")
            throw error
        }
        try await send(ending)
    }
}

/// Counts the bytes of a reply that is held in memory, against `limits.findReplyBytes` and the server's memory.
struct ReplySize {
    private let request: ParseRequest
    private var total = 0

    init(for request: ParseRequest) { self.request = request }

    mutating func add(_ bytes: Int) throws(ParseError) {
        total += bytes
        let limit = request.limits.findReplyBytes
        guard total <= limit else { throw .pastLimit("The size of the reply", limit, "findReplyBytes") }
        if total > FindReply.maxWholeBytes { try request.reserveMemory(bytes) }
    }
}
