import HTTP
import ParseModel
import Synchronization

/// A request's `X-Request-Id`, by which it is followed through logs and servers.
///
/// It has nothing to do with `X-Parse-Request-Id`, which makes a repeat harmless.
enum TraceId: CustomStringConvertible, Sendable {
    case given(String)
    /// Most requests never show their id, so it stays a number until one does.
    case made(UInt64)

    /// That of the request which the task is answering.
    @TaskLocal static var current: TraceId?

    private static let headerName = "x-request-id"
    private static let last = Atomic(UInt64.random(in: .min ... .max))
    /// An odd step visits every number before it repeats one, and a large one makes neighbours easy to tell apart.
    private static let step: UInt64 = 0x9E37_79B9_7F4A_7C15

    init(of request: Request) {
        if let text = request.header(Self.headerName), Self.isSafe(text) {
            self = .given(text)
        } else {
            self = .made(Self.last.wrappingAdd(Self.step, ordering: .relaxed).newValue)
        }
    }

    var description: String {
        switch self {
        case .given(let text): return text
        case .made(let number):
            let digits = String(number, radix: 16)
            return String(repeating: "0", count: 16 - digits.utf8.count) + digits
        }
    }

    /// Puts it in the place of any id that `headers` have.
    func stamp(_ headers: inout [Header]) {
        headers.removeAll { $0.name.lowercased() == Self.headerName }
        headers.append((Self.headerName, description))
    }

    private static func isSafe(_ text: String) -> Bool {
        (1...64).contains(text.utf8.count)
            && text.utf8.allSatisfy { $0.isLetter || $0.isDigit || "-_.".utf8.contains($0) }
    }
}

extension Request {
    /// This request as the next server is to get it.
    var withTraceId: Request {
        var request = self
        TraceId.current?.stamp(&request.headers)
        return request
    }
}
