import Foundation

/// Something that the user has to put right.
struct InputError: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

/// The options on the command line. The defaults fit `belfry dev`.
struct Options {
    private static let usage = "Usage: timeline [--server URL] [--app-id TEXT] [--folder PATH] [--offline]"

    let serverURL: URL
    let applicationID: String
    let folder: URL
    let startsOffline: Bool

    init(_ arguments: [String]) throws {
        var values = ["--server": "http://127.0.0.1:1337/parse", "--app-id": "dev", "--folder": "timeline-data"]
        var rest = arguments.filter { $0 != "--offline" }[...]
        while let name = rest.popFirst() {
            guard values[name] != nil else { throw InputError("There is no option \(name).\n\(Self.usage)") }
            guard let value = rest.popFirst() else { throw InputError("\(name) needs a value.\n\(Self.usage)") }
            values[name] = value
        }
        guard let url = URL(string: values["--server", default: ""]) else { throw InputError("--server needs a URL.") }
        serverURL = url
        applicationID = values["--app-id", default: ""]
        folder = URL(fileURLWithPath: values["--folder", default: ""])
        startsOffline = arguments.contains("--offline")
    }
}

/// A line that the user has typed.
enum Command {
    case signUp(name: String, password: String)
    case logIn(name: String, password: String)
    case follow(name: String)
    case post(text: String, picture: URL?)
    case logOut, timeline, waiting, discard, offline, online, help, quit

    static let summary = """
        signup NAME PASSWORD   make an account
        login NAME PASSWORD    log in
        logout                 log out
        follow NAME            see that user's posts
        post TEXT              write a post
        picture FILE TEXT      write a post with a picture
        timeline               show your posts, and those of the users you follow
        waiting                show the writes that the server does not have yet
        discard                drop the writes that the server has refused
        offline                cut the connection
        online                 restore it
        help                   show this list
        quit                   leave; what is waiting stays on disk
        """

    /// Returns nil for an empty line.
    init?(_ line: String) throws {
        let words = line.split(whereSeparator: \.isWhitespace).map(String.init)
        guard let verb = words.first else { return nil }
        let text = { (start: Int) in words[start...].joined(separator: " ") }
        switch (verb, words.count - 1) {
        case ("signup", 2): self = .signUp(name: words[1], password: words[2])
        case ("login", 2): self = .logIn(name: words[1], password: words[2])
        case ("logout", 0): self = .logOut
        case ("follow", 1): self = .follow(name: words[1])
        case ("post", 1...): self = .post(text: text(1), picture: nil)
        case ("picture", 2...): self = .post(text: text(2), picture: URL(fileURLWithPath: words[1]))
        case ("timeline", 0): self = .timeline
        case ("waiting", 0): self = .waiting
        case ("discard", 0): self = .discard
        case ("offline", 0): self = .offline
        case ("online", 0): self = .online
        case ("help", 0): self = .help
        case ("quit", 0): self = .quit
        default:
            let usage = Self.summary.split(separator: "\n").first { $0.hasPrefix(verb + " ") }?.split(separator: "  ")
            throw InputError(usage?.first.map { "Usage: \($0)" } ?? "There is no command \(verb). Try help.")
        }
    }
}
