/// A server, and the settings for connecting to it.
package struct Endpoint: Sendable {
    /// The scheme, host and port, without a closing slash.
    package var origin: String
    /// PEM certificates to trust in place of the system's.
    package var trustedCertificates: [UInt8]?
    package var clientIdentity: (certificatePEM: [UInt8], keyPEM: [UInt8])?
    /// The URL of an HTTP proxy, in place of the one that the environment names.
    package var proxy: String?
    /// How long a connection may take to open, and a request to be answered once it is on the wire.
    package var timeout: Duration
    /// How many connections take the place of the one, if the server turns out to speak only HTTP/1.1.
    package var maxHTTP1Connections = 1
    /// The most requests that may be without an answer at a time.
    package var maxInFlight = Int.max
    /// If set, a request that a slow server keeps in the queue for this long ends as `TransferFailure.congested`.
    package var maxQueueTime: Duration?

    /// Whether answers come with their headers. Collecting them costs time, and gateways need none.
    let keepsHeaders: Bool

    package init(origin: String, timeout: Duration, keepsHeaders: Bool = false) {
        self.origin = origin
        self.timeout = timeout
        self.keepsHeaders = keepsHeaders
    }
}
