import CCurl
import ParseCore
import Platform

/// An SMTP server, to which mail is handed through curl.
package struct MailServer: Sendable {
    /// Why the server has not taken a mail.
    package struct Failure: Error, CustomStringConvertible {
        /// Whether it has refused this mail for good. After any other failure, a later try may work.
        package let isPermanent: Bool
        /// It never holds the credentials, an address or the mail's text.
        package let description: String
    }

    /// For the whole exchange with the server.
    package static let timeout = Duration.seconds(30)

    private let url: String
    /// The host and port: all of the URL that is fit for a log.
    package let authority: String
    private let usesTLS: curl_usessl

    /// Returns nil unless it is an `smtp://` or `smtps://` URL with a host.
    package init?(url: String) {
        guard let rest = url.after("smtp://") ?? url.after("smtps://"), let address = WebAddress("http://" + rest)
        else { return nil }
        self.url = url
        authority = address.authority
        // Credentials must not cross a network in clear. A relay on this machine seldom has a valid certificate.
        let hasCredentials = rest.splitBytes(at: "/")[0].containsBytes(of: "@")
        usesTLS = address.isLoopback ? CURLUSESSL_NONE : hasCredentials ? CURLUSESSL_ALL : CURLUSESSL_TRY
    }

    /// - Parameters:
    ///   - message: The headers and the body, with CRLF after each line.
    ///   - sender: A bare address. Neither it nor `recipient` may hold a control character.
    package func send(_ message: [UInt8], from sender: String, to recipient: String) async throws {
        try await BlockingThread.run {
            let handle = try makeHandle()
            let recipients = curl_slist_append(nil, "<\(recipient)>")
            defer { curl_slist_free_all(recipients) }
            let unsent = UnsentBytes(message)
            curl_easy_set_text(handle.pointer, CURLOPT_MAIL_FROM, "<\(sender)>")
            curl_easy_set_pointer(handle.pointer, CURLOPT_MAIL_RCPT, recipients)
            curl_easy_on_upload(
                handle.pointer, UnsentBytes.read, Unmanaged.passUnretained(unsent).toOpaque(), curl_off_t(message.count)
            )
            try withExtendedLifetime(unsent) { try perform(handle) }
        }
    }

    /// Connects and logs in, but sends no mail.
    package func check() async throws {
        try await BlockingThread.run {
            let handle = try makeHandle()
            curl_easy_set_text(handle.pointer, CURLOPT_CUSTOMREQUEST, "NOOP")
            handle.set([(CURLOPT_NOBODY, 1)])
            try perform(handle)
        }
    }

    private func makeHandle() throws -> EasyHandle {
        guard let handle = EasyHandle(trusting: nil) else {
            throw Failure(isPermanent: false, description: "curl cannot be started")
        }
        curl_easy_allow_smtp_only(handle.pointer)
        curl_easy_set_text(handle.pointer, CURLOPT_URL, url)
        // The variables that name a proxy are meant for HTTP.
        curl_easy_set_text(handle.pointer, CURLOPT_PROXY, "")
        handle.set([(CURLOPT_USE_SSL, Int(usesTLS.rawValue)), (CURLOPT_TIMEOUT_MS, Int(Self.timeout.milliseconds))])
        return handle
    }

    private func perform(_ handle: EasyHandle) throws {
        let code = curl_easy_perform(handle.pointer)
        guard code != CURLE_OK else { return }
        let status = curl_easy_status(handle.pointer)
        // Other codes from 500 up concern the log-in, which the operator can still mend.
        throw Failure(
            isPermanent: status == 501 || (550...554).contains(status),
            description: EasyHandle.meaning(of: code) + (status >= 400 ? " (SMTP \(status))" : ""))
    }
}

/// What curl has yet to read of a message.
private final class UnsentBytes {
    static let read: curl_read_callback = { buffer, size, count, context in
        guard let buffer, let unsent: UnsentBytes = object(at: context) else { return 0 }
        let piece = unsent.bytes.prefix(size * count)
        UnsafeMutableRawBufferPointer(start: buffer, count: piece.count).copyBytes(from: piece)
        unsent.bytes = unsent.bytes.dropFirst(piece.count)
        return piece.count
    }

    private var bytes: ArraySlice<UInt8>

    init(_ bytes: [UInt8]) { self.bytes = bytes[...] }
}
