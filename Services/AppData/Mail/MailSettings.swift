import HTTP
import ParseAPI
import ParseCore
import Runtime

/// Takes mail in place of a mail server, as `belfry dev` does.
package typealias MailInbox = @Sendable (Mail) -> Void

/// The setting `mail`, with what the links in a mail are made of.
struct MailSettings: Sendable {
    enum Transport: Sendable {
        case server(MailServer)
        case inbox(MailInbox)
    }

    let transport: Transport
    let sender: Mailbox
    /// The start of every link.
    let linkPrefix: String

    /// Returns nil if no mail can be sent.
    init?(_ settings: Settings, inbox: MailInbox?) throws(UsageError) {
        if let inbox {
            transport = .inbox(inbox)
            sender = Mailbox(name: "", address: "no-reply@localhost")
        } else if let setting = settings.sources["mail"] {
            try setting.requireKeys(among: ["url", "from"])
            let url = try setting.required("url")
            guard let server = MailServer(url: try url.text()) else {
                throw url.invalid(expected: "an smtp:// or smtps:// URL")
            }
            let from = try setting.required("from")
            guard let mailbox = Mailbox(parsing: try from.text()) else {
                throw from.invalid(expected: "an address, alone or as in Example <no-reply@example.com>")
            }
            transport = .server(server)
            sender = mailbox
        } else {
            return nil
        }
        // Anyone can choose a request's Host header, and could then have a reset link lead to a server of their own.
        guard let serverURL = settings.publicServerURL else {
            throw UsageError("mail needs publicServerURL, from which the links in a mail are made.")
        }
        linkPrefix = "\(serverURL)/apps/\(settings.keys.appId.percentEncoded())"
    }
}
