/// What bounds a set of WebSockets. The sockets that are given copies of one value share its room for queues.
package struct WebSocketLimits: Sendable {
    /// The size of a message from a client.
    let messageBytes: Int
    /// How much may wait for one client to read it.
    let queueBytes: Int
    /// A client that is silent from one ping to the next is dropped.
    let pingInterval: Duration
    let allQueues: MemoryBudget

    package init(messageBytes: Int, queueBytes: Int, allQueuesBytes: Int, pingInterval: Duration) {
        self.messageBytes = messageBytes
        self.queueBytes = queueBytes
        self.pingInterval = pingInterval
        allQueues = MemoryBudget(capacity: allQueuesBytes)
    }
}
