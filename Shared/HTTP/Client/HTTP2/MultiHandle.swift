import CCurl

/// A curl multi handle that runs all its transfers over one connection.
final class MultiHandle: @unchecked Sendable {  // Other threads only call `wake`, which curl allows.
    static let maxStreams = 1000

    private let handle: UnsafeMutableRawPointer?
    /// In no order. Each knows its own position, which spares hashing it three times for every request.
    private(set) var transfers: [Transfer] = []

    init() {
        handle = Curl.isReady ? curl_multi_init() : nil
        curl_multi_set_long(handle, CURLMOPT_MAX_HOST_CONNECTIONS, 1)
        curl_multi_set_long(handle, CURLMOPT_MAX_CONCURRENT_STREAMS, Self.maxStreams)
    }

    deinit { curl_multi_cleanup(handle) }

    /// For a server that takes one request at a time on a connection.
    func allowConnections(_ count: Int) {
        curl_multi_set_long(handle, CURLMOPT_MAX_HOST_CONNECTIONS, count)
        curl_multi_set_long(handle, CURLMOPT_MAXCONNECTS, count)
    }

    func add(_ transfer: Transfer) -> Bool {
        guard curl_multi_add_handle(handle, transfer.handle) == CURLM_OK else { return false }
        transfer.position = transfers.count
        transfers.append(transfer)
        return true
    }

    func remove(_ transfer: Transfer) {
        curl_multi_remove_handle(handle, transfer.handle)
        guard let position = transfer.position.take(), let last = transfers.popLast(), last !== transfer else { return }
        last.position = position
        transfers[position] = last
    }

    /// Sends and receives what it can without waiting, and returns the transfers that ended.
    func perform() -> [(transfer: Transfer, code: CURLcode)] {
        var count: Int32 = 0
        curl_multi_perform(handle, &count)
        return Curl.endedTransfers(of: handle).compactMap { easy, code in Transfer.owning(easy).map { ($0, code) } }
    }

    func wait(upTo timeout: Duration) { curl_multi_poll(handle, nil, 0, Int32(clamping: timeout.milliseconds), nil) }

    func wake() { curl_multi_wakeup(handle) }
}
