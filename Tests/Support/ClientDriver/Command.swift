import BelfryClient

/// One line of the driver's input.
package enum Command: Codable, Sendable {
    case signUp(name: String)
    /// Queues a new item, and pins it.
    case create(name: String, edits: [Edit])
    /// Queues changes to a pinned item.
    case update(name: String, edits: [Edit])
    case delete(name: String)
    case track(event: String)
    /// Answers with all items, by name.
    case find(from: Origin)
    /// Answers with the pinned items, with their relations and files.
    case inspect
    /// Pins all that the server has, and fetches the pinned items that it no longer lists.
    case refresh
    /// Makes a local index on `name`.
    case index
    /// Waits until no write is waiting, and answers with the failures of those that are set aside.
    case drain
    /// Stops the client's clock, at so many seconds since 1970.
    case setClock(seconds: Double)
}

/// A change to an item.
package enum Edit: Codable, Sendable {
    case setNote(text: String?)
    case increment(by: Int)
    case log(entry: String)
    case addTag(tag: String)
    case removeTag(tag: String)
    case setParent(name: String)
    /// Points to an item that has not been saved.
    case setNewParent(name: String)
    case addFriend(name: String)
    case removeFriend(name: String)
    case attach(text: String)
}

/// The `Source` of a find.
package enum Origin: String, Codable, CaseIterable, Sendable {
    case network, networkElseCache, cache, pins

    var source: Source {
        switch self {
        case .network: .network
        case .networkElseCache: .networkElseCache()
        case .cache: .cache()
        case .pins: .pins()
        }
    }
}

/// One line of the driver's output. The first says whether the store could be opened, and each command gets another.
package struct Answer: Codable, Sendable {
    package var rows: [Row] = []
    package var setAside: [BelfryError] = []
    package var error: BelfryError?
}
