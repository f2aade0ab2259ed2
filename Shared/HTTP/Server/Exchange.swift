import CMicrohttpd
import Glibc
import Platform

/// One request and its response, on a connection of libmicrohttpd's.
final class Exchange: @unchecked Sendable {  // Other threads only call `complete`, which takes the lock.
    private let handle: OpaquePointer?
    private let target: [UInt8]
    private let outcome = Locked<(response: Response?, isSuspended: Bool)>((nil, false))
    private var headers: [Header] = []

    let connection: ConnectionTable.Connection
    var incoming: IncomingRequest?
    var isAdmitted = false
    var isStarted = false

    init(handle: OpaquePointer?, connection: ConnectionTable.Connection, target: [UInt8]) {
        (self.handle, self.connection, self.target) = (handle, connection, target)
    }

    func readHead(method: String) -> Request {
        let collect: MHD_KeyValueIterator = { exchange, _, name, value in
            guard let exchange: Exchange = object(at: exchange), let name, let value else { return MHD_RESULT_YES }
            exchange.headers.append((Exchange.lowercased(name), String(cString: value)))
            return MHD_RESULT_YES
        }
        headers.reserveCapacity(12)
        MHD_get_connection_values(handle, MHD_KIND_HEADER, collect, Unmanaged.passUnretained(self).toOpaque())
        var request = Request(method: method, target: target, peer: connection.peer)
        request.headers = headers
        return request
    }

    func complete(with response: Response) {
        let isSuspended = outcome.withLock { outcome in
            outcome.response = response
            return outcome.isSuspended
        }
        if isSuspended { MHD_resume_connection(handle) }
    }

    /// Suspending under the lock keeps `complete` from resuming a connection that is not suspended yet.
    func sendResponseOrSuspend() -> MHD_Result {
        let response = outcome.withLock { outcome in
            outcome.isSuspended = outcome.response == nil
            if outcome.isSuspended { MHD_suspend_connection(handle) }
            return outcome.response.take()
        }
        return response.map(send) ?? MHD_RESULT_YES
    }

    func send(_ response: Response) -> MHD_Result {
        let message = response.body.withUnsafeBytes { body in
            MHD_create_response_from_buffer(body.count, .init(mutating: body.baseAddress), MHD_MEMORY_COPY)
        }
        guard let message else { return MHD_RESULT_NO }
        defer { MHD_destroy_response(message) }
        for (name, value) in response.headers { MHD_add_response_header(message, name, value) }
        return MHD_queue_response(handle, UInt32(response.status), message)
    }

    /// Header names are ASCII, for which `String.lowercased()` is several times slower.
    private static func lowercased(_ name: UnsafePointer<CChar>) -> String {
        let bytes = UnsafeRawBufferPointer(start: name, count: strlen(name))
        return String(unsafeUninitializedCapacity: bytes.count) { text in
            text.initialize(fromContentsOf: bytes.lazy.map { (0x41...0x5A).contains($0) ? $0 + 0x20 : $0 })
        }
    }
}
