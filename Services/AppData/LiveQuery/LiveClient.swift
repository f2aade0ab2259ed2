import HTTP
import Objects
import ParseCore

/// The other end of a socket, once its `connect` has been accepted.
final class LiveClient: Sendable {
    let id = ParseObject.randomId() + ParseObject.randomId()
    let socket: WebSocket
    let isMaster: Bool
    /// It serves the subscriptions that bring none of their own.
    let sessionToken: String?
    let fileURLs: FileURLs
    /// Parse-Swift expects it back in every message.
    private let installationId: JSON?

    init(_ connect: ClientMessage, on socket: WebSocket, isMaster: Bool, fileURLs: FileURLs) {
        self.socket = socket
        self.isMaster = isMaster
        self.fileURLs = fileURLs
        sessionToken = connect.sessionToken
        installationId = connect.fields["installationId"]
    }

    func send(_ operation: String, requestId: Int? = nil, _ content: JSONObject = [:]) {
        var message: JSONObject = ["op": .string(operation), "clientId": .string(id)]
        message["installationId"] = installationId
        message["requestId"] = requestId.map { JSON($0) }
        socket.send(JSON.object(message.merging(content)).bytes)
    }
}

extension WebSocket {
    func send(_ error: any Error, requestId: Int?) {
        send(LiveQueryError(presenting: error).json(requestId: requestId).bytes)
    }
}
