import ParseModel

package typealias Header = (name: String, value: String)

package struct Request: Sendable {
    package let method: String
    /// The path and query as they were sent, still percent-encoded.
    package let target: [UInt8]
    /// The names are in lower case.
    package var headers: [Header] = []
    package var body: [UInt8] = []
    package let peer: IPAddress

    package init(method: String, target: [UInt8], peer: IPAddress) {
        (self.method, self.target, self.peer) = (method, target, peer)
    }

    /// - Parameter name: In lower case.
    package func header(_ name: String) -> String? { headers[name] }
}

extension [Header] {
    /// The value of the first with that name. Most names differ in length, which is quicker to see than their order.
    package subscript(name: String) -> String? {
        firstIndex { $0.name.utf8.count == name.utf8.count && $0.name == name }.map { self[$0].value }
    }
}

package struct Response: Sendable {
    package var status: Int
    package var headers: [Header]
    package var body: [UInt8]
    package var contentType = "application/json; charset=utf-8"
    /// More of the body, sent as it comes. It is cancelled when the client goes or the server stops.
    package var stream: AsyncStream<[UInt8]>?

    package init(status: Int, headers: [Header] = [], body: [UInt8] = []) {
        (self.status, self.headers, self.body) = (status, headers, body)
    }

    package init(_ json: JSON, status: Int = 200, headers: [Header] = []) {
        self.init(status: status, headers: headers, body: json.bytes)
    }

    package init(_ error: ParseError) { self.init(error.json, status: error.status) }
}
