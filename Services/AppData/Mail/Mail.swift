import Cryptography
import ParseCore
import Storage

/// An address, with the name that is shown for it.
struct Mailbox: Sendable {
    /// It may be empty.
    let name: String
    let address: String
}

extension Mailbox {
    /// Reads `address` or `Name <address>`.
    init?(parsing text: String) {
        let parts = text.trimmed.splitBytes(at: "<", maxSplits: 1)
        let hasName = parts.count == 2 && parts[1].hasSuffix(">")
        name = hasName ? parts[0].trimmed.filter { $0 != "\"" } : ""
        address = hasName ? String(parts[1].dropLast()) : text.trimmed
        guard Self.isPlainAddress(address) else { return nil }
    }

    /// Whether it is one address, with nothing in it that could end a header or an SMTP command, or name a second one.
    static func isPlainAddress(_ text: String) -> Bool {
        let parts = text.splitBytes(at: "@")
        return parts.count == 2 && parts.allSatisfy { !$0.isEmpty } && text.utf8.count <= 254
            && text.utf8.allSatisfy { $0 > 0x20 && $0 != 0x7F && !#"<>()[],;:\""#.utf8.contains($0) }
    }
}

/// A mail with a link for one user.
package struct Mail: Sendable {
    private static let months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]

    package let recipient: String
    package let subject: String
    package let text: String
    package let link: String
    private let sender: Mailbox
    private let date: Timestamp

    /// Returns nil unless the recipient is a plain address.
    ///
    /// The text leaves out the username: anyone can sign up with another's address, and must not get to write to them.
    init?(_ purpose: MailPurpose, to recipient: String, link: String, appName: String, sender: Mailbox, date: Timestamp)
    {
        guard Mailbox.isPlainAddress(recipient) else { return nil }
        self.recipient = recipient
        self.link = link
        self.sender = sender
        self.date = date
        let invitation: String
        switch purpose {
        case .verification:
            subject = "Verify your e-mail address for \(appName)"
            invitation = "To confirm that this is your e-mail address for \(appName), open this link:"
        case .passwordReset:
            subject = "Reset your password for \(appName)"
            invitation = "To choose a new password for \(appName), open this link:"
        }
        text = "\(invitation)\n\n\(link)\n\nThe link works once. If you did not ask for it, you can ignore this mail.\n"
    }

    /// Its entry in the inbox of `belfry dev`.
    package var json: JSON {
        [
            "to": .string(recipient), "from": .string(sender.address), "subject": .string(subject),
            "text": .string(text),
            "link": .string(link), "receivedAt": .string(date.iso),
        ]
    }

    /// The form in which it is sent, as RFC 5322 and MIME have it.
    var message: [UInt8] {
        let domain = sender.address.splitBytes(at: "@").last ?? ""
        let from = sender.name.isEmpty ? sender.address : "\(Self.encoded(sender.name))\r\n <\(sender.address)>"
        let headers = [
            "Date: \(formattedDate)", "From: \(from)", "To: \(recipient)", "Subject: \(Self.encoded(subject))",
            "Message-ID: <\([UInt8](randomCount: 16).hex)@\(domain)>", "Auto-Submitted: auto-generated",
            "MIME-Version: 1.0", "Content-Type: text/plain; charset=utf-8", "Content-Transfer-Encoding: base64",
        ]
        let body = Array(text.splitBytes(at: "\n").joined(separator: "\r\n").utf8)
        // 57 bytes make a line of 76 characters, which is the longest that MIME allows.
        let lines = stride(from: 0, to: body.count, by: 57).map { Array(body[$0...].prefix(57)).standardBase64 }
        return Array((headers + [""] + lines).map { $0 + "\r\n" }.joined().utf8)
    }

    private var formattedDate: String {
        let day = CalendarDate(daysSince1970: Int(date.seconds / 86_400))
        return
            "\(day.day) \(Self.months[day.month - 1]) \(date.iso.prefix(4)) \(date.iso.dropFirst(11).prefix(8)) +0000"
    }

    /// Text for a header. Unless it is short and plain, it is written as the encoded words of RFC 2047, in which no
    /// character has a meaning.
    private static func encoded(_ text: String) -> String {
        let isPlain = text.utf8.allSatisfy { $0.isLetter || $0.isDigit || " -".utf8.contains($0) }
        if isPlain, text.utf8.count <= 68 { return text }
        var words: [[UInt8]] = [[]]
        for scalar in text.unicodeScalars {
            // A word must hold whole characters, and its line at most 76.
            if words[words.count - 1].count > 35 { words.append([]) }
            words[words.count - 1] += String(scalar).utf8
        }
        return words.map { "=?UTF-8?B?\($0.standardBase64)?=" }.joined(separator: "\r\n ")
    }
}
