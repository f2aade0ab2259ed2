import ParseCore
import Platform

/// Reads a streamed body piece by piece. The client is held back while nobody asks for the next one.
package struct RequestBodyReader: Sendable {
    private let stream: BodyStream
    private let arrival = Wakeup()

    fileprivate init(_ stream: BodyStream) { self.stream = stream }

    /// Nil if the client has not stated it.
    package var length: Int? { stream.length }

    /// Returns nil after the last piece, and throws if the body has broken off.
    package func nextPiece() async throws -> [UInt8]? {
        while true {
            try Task.checkCancellation()
            switch stream.pipe.read(orElse: arrival.signal) {
            case .bytes(let bytes): return bytes
            case .notYet: await arrival.wait()
            case .end(isWhole: true): return nil
            case .end(isWhole: false): throw ParseError(uncoded: "The request's body broke off.", status: 400)
            }
        }
    }
}

extension Request {
    /// Nil unless its body is streamed.
    package var bodyReader: RequestBodyReader? { stream.map { RequestBodyReader($0) } }

    /// This request with its body as a stream, even if all of it has arrived.
    package var withStreamedBody: Request {
        guard stream == nil else { return self }
        let pipe = BodyPipe(isWanted: true)
        pipe.write(body)
        pipe.finish(isWhole: true)
        var request = self
        request.stream = BodyStream(pipe: pipe, length: body.count)
        request.body = []
        return request
    }
}
