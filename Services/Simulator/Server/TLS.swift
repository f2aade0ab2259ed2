import COpenSSL
import Cryptography
import Glibc

/// The peer has left or has broken the protocol. Either way, all that remains to do is to close the socket.
struct ConnectionEnded: Error {}

/// The server's certificate and TLS settings. Like APNs, it speaks HTTP/2 alone.
final class TLSContext {
    fileprivate let handle: OpaquePointer

    init(certificatePath: String, keyPath: String) throws(CryptographyError) {
        guard let handle = SSL_CTX_new(TLS_server_method()) else { throw CryptographyError("OpenSSL could not start") }
        self.handle = handle
        guard SSL_CTX_use_certificate_chain_file(handle, certificatePath) == 1,
            SSL_CTX_use_PrivateKey_file(handle, keyPath, SSL_FILETYPE_PEM) == 1
        else { throw CryptographyError("The simulator cannot load its certificate, \(certificatePath).") }
        SSL_CTX_require_tls12(handle)
        SSL_CTX_allow_moving_write_buffer(handle)
        SSL_CTX_set_default_read_buffer_len(handle, 65_536)
        SSL_CTX_set_alpn_select_cb(handle, Self.selectHTTP2, nil)
    }

    deinit { SSL_CTX_free(handle) }

    private static let selectHTTP2: SSL_CTX_alpn_select_cb_func = { _, chosen, chosenSize, offered, offeredSize, _ in
        let http2: StaticString = "\u{2}h2"
        var match: UnsafeMutablePointer<UInt8>?
        let outcome = SSL_select_next_proto(
            &match, chosenSize, http2.utf8Start, UInt32(http2.utf8CodeUnitCount), offered, offeredSize)
        chosen?.pointee = UnsafePointer(match)
        return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL
    }
}

/// The server's side of a TLS connection. The first reads carry out the handshake.
final class TLSStream {
    private let handle: OpaquePointer
    private let socket: Socket

    init?(over socket: Socket, context: TLSContext) {
        guard let handle = SSL_new(context.handle) else { return nil }
        self.handle = handle
        self.socket = socket
        guard SSL_set_fd(handle, socket.descriptor) == 1 else { return nil }
        SSL_set_read_ahead(handle, 1)  // libcurl sends a record per frame, and each would cost two system calls.
        SSL_set_accept_state(handle)
    }

    deinit { SSL_free(handle) }

    var isEstablished: Bool { SSL_is_init_finished(handle) == 1 }

    /// What the socket must become ready for before there can be progress.
    var watch: pollfd { socket.watch(SSL_want(handle) == SSL_WRITING ? POLLOUT : POLLIN) }

    /// Returns how many bytes it put into `buffer`, or nil if none has arrived.
    func read(into buffer: inout [UInt8]) throws(ConnectionEnded) -> Int? {
        try count(from: SSL_read(handle, &buffer, Int32(clamping: buffer.count)))
    }

    /// Returns false if the socket is full. The next call must then pass the same bytes.
    func write(_ bytes: [UInt8]) throws(ConnectionEnded) -> Bool {
        try count(from: SSL_write(handle, bytes, Int32(clamping: bytes.count))) != nil
    }

    private func count(from result: Int32) throws(ConnectionEnded) -> Int? {
        if result > 0 { return Int(result) }
        let error = SSL_get_error(handle, result)
        if error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE { return nil }
        ERR_clear_error()  // It would be blamed on the next connection that this thread serves.
        throw ConnectionEnded()
    }
}
