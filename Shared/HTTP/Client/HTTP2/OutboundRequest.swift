/// What the requests of one batch have in common. Sharing it leaves one allocation for each request.
package final class RequestGroup: Sendable {
    /// Gets the result of a request, and its index.
    package typealias Completion = @Sendable (TransferResult, _ index: Int) -> Void

    /// Makes the body of the request with this index, or fails with nil.
    package typealias BodyMaker = @Sendable (_ index: Int) -> [UInt8]?

    let createdAt = ContinuousClock.now
    let pathPrefix: [UInt8]
    let headers: HeaderList
    let permit: RevocableSendPermit?
    fileprivate let completion: Completion
    fileprivate let makeBody: BodyMaker?

    /// - Parameters:
    ///   - makeBody: For bodies that are costly to make. It is called on the connection's thread, and only for a request
    ///     that is about to be sent.
    ///   - completion: Called once for each request, on the connection's thread.
    package init(
        pathPrefix: String, headers: HeaderList, permit: RevocableSendPermit? = nil, makeBody: BodyMaker? = nil,
        completion: @escaping Completion
    ) {
        self.makeBody = makeBody
        self.pathPrefix = Array(pathPrefix.utf8)
        self.headers = headers
        self.permit = permit
        self.completion = completion
    }
}

/// A request for an `HTTP2Connection` to send.
///
/// It is a class because it is passed on several times, and each copy of a struct would retain all its parts.
package final class OutboundRequest: Sendable {
    let group: RequestGroup
    let pathSuffix: String
    let body: [UInt8]?
    private let index: Int

    /// - Parameters:
    ///   - index: Tells the group's completion which request has ended.
    ///   - pathSuffix: The path is sent as it is, so whatever in it came from outside must have been checked.
    ///   - body: Makes it a POST.
    package init(in group: RequestGroup, index: Int, pathSuffix: String = "", body: [UInt8]?) {
        self.group = group
        self.index = index
        self.pathSuffix = pathSuffix
        self.body = body
    }

    /// This request with the body that its group makes, if the group does that. Nil if that has failed.
    func withBody() -> OutboundRequest? {
        guard body == nil, let makeBody = group.makeBody else { return self }
        return makeBody(index).map { OutboundRequest(in: group, index: index, pathSuffix: pathSuffix, body: $0) }
    }

    func complete(with result: TransferResult) { group.completion(result, index) }
}
