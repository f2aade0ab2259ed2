import BelfryClient
import Foundation

// The examples of docs/swift-client.md. Tests/Repository/test_client.py checks that each of them stands here.

struct Post: Model {
    var caption: String
    var views = 0
    var topics: [String] = []
    var author: Pointer<User>?
    var album: Pointer<Album>?
    var photo: File?
    var likedBy = Relation<User>()
}

struct Album: Model {
    var title: String
}

struct Guide {
    let client: Belfry
    let folder: URL
    let picture = Data([1, 2, 3])
    let token = Data(count: 32)

    func start() async throws {
        guard let url = URL(string: "http://127.0.0.1:1337/parse") else { return }
        let client = try Belfry(.init(serverURL: url, applicationID: "dev", folder: folder))
        try await client.updateInstallation()
    }

    func saveAndDelete() async throws {
        var post = Record(Post(caption: "Harbour"))
        post = try await client.save(post)

        post.caption = "The harbour at dawn"
        post.increment(\.views)
        post.append(["sea"], to: \.topics)
        post = try await client.save(post)

        post = try await client.fetch(post.pointer)
        try await client.delete(post)
    }

    func signUp() async throws {
        let me = try await client.signUp(Record(User(username: "ana")), password: "open sesame")

        var post = Record(Post(caption: "Mine", author: me.pointer), acl: ACL(owner: me.pointer, publicRead: true))
        post.likedBy.add(me.pointer)
        post = try await client.save(post)

        try await client.logOut()
        try await client.logIn(username: "ana", password: "open sesame")
    }

    func query() async throws {
        let sea = Query<Album>().filter { $0.title.hasPrefix("Sea") }
        let popular = Query<Post>()
            .filter { $0.views >= 100 && ($0.topics.contains("sea") || $0.album.matches(sea)) }
            .order(by: \.createdAt, descending: true)
            .include(\.author)
            .limit(20)

        for post in try await client.find(popular) {
            print(post.caption, post.author?.record?.username ?? "")
        }
        print(try await client.count(popular))
    }

    func writeOffline() async throws {
        let album = Record(Album(title: "Sea"))
        let photo = File(name: "gull.png", data: picture)
        var post = Record(Post(caption: "Gull", album: album.pointer, photo: photo))
        post = try await client.saveEventually(post, pin: "mine")

        try await client.waitForPendingWrites()
    }

    func reportFailures() async throws {
        for await _ in client.changes {
            for write in try await client.pendingWrites() {
                guard let failure = write.failure else { continue }
                print("Not saved:", failure.message, write.body)
                try await client.discard(write)
            }
        }
    }

    func pin() async throws {
        let posts = try await client.find(Query<Post>().include(\.album))
        try await client.pin(posts, label: "reading")

        try await client.createLocalIndex(on: Post.self, \.views)
        let unseen = Query<Post>().filter { $0.views == 0 }
        print(try await client.find(unseen, from: .pins(label: "reading")))

        try await client.unpinAll(label: "reading")
    }

    func cache() async throws {
        let recent = Query<Post>().order(by: \.createdAt, descending: true)
        print(try await client.find(recent, from: .cacheElseNetwork(maxAge: .seconds(300))))

        for try await posts in client.findCachedThenNetwork(recent) {
            print(posts.count)
        }
    }

    @MainActor func showList() async {
        let timeline = Query<Post>().order(by: \.createdAt, descending: true)
        let list = RecordList(timeline, label: "timeline", client: client)
        await list.refresh()

        switch list.state {
        case .loading: print("Loading")
        case .empty: print("No posts yet")
        case .failed(let error): print(error.message)
        case .loaded: print(list.records.map(\.caption))
        }
        if list.hasMore { await list.loadMore() }
    }

    func filesAndFunctions() async throws {
        let photo = try await client.upload(File(name: "gull.png", data: picture)) { print("Sent \($0 * 100) %") }
        print(try await client.data(of: photo).count)

        let greeting: String = try await client.call("greet", with: ["name": "Ana"])
        print(greeting)

        for try await event in client.subscribe(to: Query<Post>()) {
            if case .created(let post) = event { print(post.caption) }
        }
    }

    func pushAndConfig(userInfo: [AnyHashable: Any]) async throws {
        try await client.updateInstallation { installation in
            installation.setDeviceToken(token)
            installation.channels.insert("scores")
        }
        try await client.trackAppOpened(push: userInfo)
        try await client.track("Paid", dimensions: ["plan": "yearly"])

        print(try client.config["checkout", default: "classic"])
        for try await config in client.configUpdates() {
            print(config["checkout", default: "classic"])
        }
    }
}
