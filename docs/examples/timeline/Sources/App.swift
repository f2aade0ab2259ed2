import BelfryClient
import Foundation

/// What each command does. Every call to the client is here.
@MainActor
struct App {
    let client: Belfry
    private let network: Network

    init(_ options: Options) throws {
        network = Network(isOnline: !options.startsOffline)
        var configuration = Belfry.Configuration(
            serverURL: options.serverURL, applicationID: options.applicationID, folder: options.folder)
        configuration.transport = network
        client = try Belfry(configuration)
    }

    func run(_ command: Command) async throws {
        switch command {
        case .signUp(let name, let password):
            // A user is private by default, and others must be able to find this one.
            let user = Record(User(username: name), acl: ACL(readers: [.everyone], writers: []))
            try await client.signUp(user, password: password)
            say("Welcome, \(name).")
        case .logIn(let name, let password):
            try await client.logIn(username: name, password: password)
            say("Welcome back, \(name).")
        case .logOut:
            try await client.logOut()
            say("You are logged out.")
        case .follow(let name):
            try await follow(name)
        case .post(let text, let picture):
            try await post(text, picture: picture)
        case .timeline:
            try await showTimeline()
        case .waiting:
            try await showWaiting()
        case .discard:
            for write in try await client.pendingWrites() where write.failure != nil { try await client.discard(write) }
            try await showWaiting()
        case .offline:
            await network.setOnline(false)
            say("You are offline.")
        case .online:
            await network.setOnline(true)
            client.sendNow()
            say("You are online.")
        case .help:
            say(Command.summary)
        case .quit:
            break
        }
    }

    private func currentUser() async throws -> Record<User> {
        guard let user = try await client.currentUser() else { throw InputError("Sign up or log in first.") }
        return user
    }

    private func follow(_ name: String) async throws {
        let me = try await currentUser().pointer
        guard let other = try await client.first(Query<User>().filter { $0.username == name })?.pointer else {
            throw InputError("There is no user \(name).")
        }
        let existing = Query<Follow>().filter { $0.follower == me && $0.followed == other }
        if try await client.first(existing) == nil {
            // `save` waits for the server, which picks the timeline's posts by these rows.
            _ = try await client.save(Record(Follow(follower: me, followed: other), acl: ACL(owner: me)))
        }
        say("You follow \(name).")
    }

    private func post(_ text: String, picture: URL?) async throws {
        let me = try await currentUser().pointer
        let post = Post(text: text, author: me, picture: try picture.map(readPicture))
        // This returns once the post and its picture are on disk, with or without a network.
        _ = try await client.saveEventually(Record(post, acl: ACL(owner: me, publicRead: true)), pin: "timeline")
        say("Posted.")
    }

    private func readPicture(at url: URL) throws -> File {
        guard ["gif", "heic", "jpeg", "jpg", "png", "webp"].contains(url.pathExtension.lowercased()) else {
            throw InputError("\(url.lastPathComponent) is not a GIF, HEIC, JPEG, PNG or WebP file.")
        }
        guard let data = try? Data(contentsOf: url) else { throw InputError("\(url.path) cannot be read.") }
        return File(name: "picture.\(url.pathExtension)", data: data)
    }

    private func showTimeline() async throws {
        let me = try await currentUser().pointer
        let follows = Query<Follow>().filter { $0.follower == me }
        let posts = Query<Post>()
            .filter { $0.author == me || $0.author.isIn(\.followed, of: follows) }
            .order(by: \.createdAt, descending: true)
            .include(\.author)
        // The list pins the page that it gets, so it still has it after a failure or a restart.
        let list = RecordList(posts, label: "timeline", client: client)
        await list.refresh()
        if case .failed(let error) = list.state { say("\(error.message) This is what the device has:") }
        if list.records.isEmpty { say("No posts yet.") }
        for post in list.records { say(describe(post)) }
    }

    private func showWaiting() async throws {
        let writes = try await client.pendingWrites()
        if writes.isEmpty { say("Nothing is waiting.") }
        for write in writes { say(describe(write)) }
    }
}
