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
    package func header(_ name: String) -> String? { headers.first { $0.name == name }?.value }
}

package struct Response: Sendable {
    package var status: Int
    package var headers: [Header]
    package var body: [UInt8]

    package init(status: Int, headers: [Header] = [], body: [UInt8] = []) {
        (self.status, self.headers, self.body) = (status, headers, body)
    }
}
