import CWslay
import Platform

/// Turns a client's bytes into WebSocket messages, and the server's messages into bytes, with wslay. It does no I/O.
///
/// wslay checks the frames, answers pings, and answers a closing frame or a broken one with a closing frame.
final class FrameCodec {
    private var context: wslay_event_context_ptr?
    private let maxMessageBytes: Int
    private var input: ArraySlice<UInt8> = []
    private var output: [UInt8] = []
    private var messages = Queue<[UInt8]>()
    /// It is gathered here, because wslay would keep each fragment in an allocation of its own, however small.
    private var partialMessage: [UInt8] = []
    private var isInDataFrame = false

    init(maxMessageBytes: Int) {
        self.maxMessageBytes = maxMessageBytes
        var callbacks = Self.callbacks
        guard wslay_event_context_server_init(&context, &callbacks, Unmanaged.passUnretained(self).toOpaque()) == 0
        else { preconditionFailure("There is no memory for a WebSocket.") }
        wslay_event_config_set_no_buffering(context, 1)
    }

    deinit { wslay_event_context_free(context) }

    /// Whether the closing frame has been encoded. Nothing follows it.
    var isClosed: Bool { wslay_event_get_close_sent(context) != 0 }

    func decode(_ bytes: [UInt8]) {
        input = bytes[...]
        if wslay_event_recv(context) != 0 { close(.protocolError) }
        input = []
        wslay_event_send(context)
    }

    func nextMessage() -> [UInt8]? { messages.popFirst() }

    /// Returns the frames that have been encoded since the last call.
    func takeOutput() -> [UInt8] { exchange(&output, with: []) }

    func encode(text: [UInt8]) { encode(text, as: WSLAY_TEXT_FRAME) }

    func encodePing() { encode([], as: WSLAY_PING) }

    func close(_ code: WebSocket.CloseCode) {
        wslay_event_shutdown_read(context)
        wslay_event_queue_close(context, code.rawValue, nil, 0)
        wslay_event_send(context)
    }

    private func encode(_ payload: [UInt8], as opcode: wslay_opcode) {
        payload.withUnsafeBufferPointer { bytes in
            var message = wslay_event_msg(
                opcode: UInt8(opcode.rawValue), msg: bytes.baseAddress, msg_length: bytes.count)
            wslay_event_queue_msg(context, &message)
        }
        wslay_event_send(context)
    }

    private func moveInput(to buffer: UnsafeMutableBufferPointer<UInt8>) -> Int {
        guard !input.isEmpty else {
            wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK.rawValue)
            return -1
        }
        let count = buffer.update(fromContentsOf: input.prefix(buffer.count))
        input = input.dropFirst(count)
        return count
    }

    private func begin(_ frame: wslay_event_on_frame_recv_start_arg) {
        isInDataFrame = frame.opcode < WSLAY_CONNECTION_CLOSE.rawValue
        guard isInDataFrame, frame.payload_length > maxMessageBytes - partialMessage.count else { return }
        isInDataFrame = false
        close(.messageTooBig)
    }

    private func gather(_ chunk: wslay_event_on_frame_recv_chunk_arg) {
        if isInDataFrame { partialMessage += UnsafeBufferPointer(start: chunk.data, count: chunk.data_length) }
    }

    private func endMessage() {
        if isInDataFrame { messages.append(exchange(&partialMessage, with: [])) }
    }

    private static var callbacks: wslay_event_callbacks {
        var callbacks = wslay_event_callbacks()
        callbacks.recv_callback = { _, buffer, count, _, owner in
            codec(at: owner)?.moveInput(to: UnsafeMutableBufferPointer(start: buffer, count: count)) ?? -1
        }
        callbacks.send_callback = { _, bytes, count, _, owner in
            codec(at: owner)?.output += UnsafeBufferPointer(start: bytes, count: count)
            return count
        }
        callbacks.on_frame_recv_start_callback = { _, frame, owner in
            if let frame { codec(at: owner)?.begin(frame.pointee) }
        }
        callbacks.on_frame_recv_chunk_callback = { _, chunk, owner in
            if let chunk { codec(at: owner)?.gather(chunk.pointee) }
        }
        callbacks.on_msg_recv_callback = { _, _, owner in codec(at: owner)?.endMessage() }
        return callbacks
    }
}

private func codec(at address: UnsafeMutableRawPointer?) -> FrameCodec? {
    address.map { Unmanaged<FrameCodec>.fromOpaque($0).takeUnretainedValue() }
}
